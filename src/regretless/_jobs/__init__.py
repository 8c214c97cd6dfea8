"""Floor 4: whole jobs. They know no data file, terminal or scikit-learn."""
