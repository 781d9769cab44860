"""Which model to use: running an evaluation, and choosing from its results."""
