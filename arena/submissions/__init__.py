"""From what people hand in to each person's code."""
