"""The convex toolkit: ``Learner``, ``minimize``, ``solve_game`` and ``check_function``."""
