"""Measuring what a set of rules is like to play."""
