"""Blending forecasts."""
