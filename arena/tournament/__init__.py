"""The one way to play games, and whole tournaments played through it."""
