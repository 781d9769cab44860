"""Options set against each other on the same draws: break-evens, savings, sensitivity and caps."""
