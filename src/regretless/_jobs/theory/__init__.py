"""Reference curves from learning theory."""
