"""All that knows Numba. It is imported only when a kernel is not yet on disk."""
