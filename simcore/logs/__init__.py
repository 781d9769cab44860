"""Readers that turn real usage into a ledger."""
