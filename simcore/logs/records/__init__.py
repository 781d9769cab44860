"""Readers for logs that are JSON."""
