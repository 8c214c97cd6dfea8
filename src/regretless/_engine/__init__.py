"""Floor 3: the compiled loop, its learners and its books. Names no loss, domain or rule."""
