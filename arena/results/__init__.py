"""The run folder, and what is worked out from it: ratings, standings, grades and `verify`."""
