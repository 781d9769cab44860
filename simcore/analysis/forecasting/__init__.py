"""What the coming days will cost, and how good such forecasts have been."""
