from arena.clock import BY_THE_CLOCK as BY_THE_CLOCK
