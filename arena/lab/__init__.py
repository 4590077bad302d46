"""Tools for improving a bot or a game. Each folder holds its own command and output."""
