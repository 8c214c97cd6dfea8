"""The vector loops of the convex toolkit, and the search for the best fixed play."""
