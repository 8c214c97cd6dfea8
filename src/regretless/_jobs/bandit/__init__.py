"""Bandits: choosing, simulating, and judging a policy from a log."""
