"""Online portfolio selection."""
