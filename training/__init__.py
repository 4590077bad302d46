"""Scripts that build what the solver ships. Run them from the top of the repository."""
