"""Floor 1: compilation, SIMD lanes and the archive behind ``save``. Knows nothing of learning."""
