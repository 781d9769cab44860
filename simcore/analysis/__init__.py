"""A module for each question. Each returns a frozen result that holds numbers."""
