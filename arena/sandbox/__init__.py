"""Running one bot in a process of its own, confined and held to its limits."""
