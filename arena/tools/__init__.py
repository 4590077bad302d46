"""What is built on playing games: check, rerun, study and play."""
