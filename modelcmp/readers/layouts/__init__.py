"""From cells to a tidy frame of scores."""
