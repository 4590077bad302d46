"""The run folder: writing it, opening it, its standings, and verifying it."""
