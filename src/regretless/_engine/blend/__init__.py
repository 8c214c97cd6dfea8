"""The loop that blends forecasts."""
