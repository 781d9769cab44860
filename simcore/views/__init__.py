"""Plots, widget panels and terminal text."""
