"""The jobs with scikit-learn's and River's names."""
