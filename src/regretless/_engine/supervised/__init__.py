"""The linear-score loop, its learners and its books."""
