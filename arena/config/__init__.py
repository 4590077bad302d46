"""A config or a command's flags, checked into a plan."""
