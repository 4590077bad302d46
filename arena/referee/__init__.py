"""Seats bots at games, and the loop that plays them."""
