"""Playing games: the referee, the workers, and whole tournaments with their resuming."""
