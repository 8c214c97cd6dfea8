"""Floor 3: from what users bring (arrays, sparse matrices, tables, dicts) to rows."""
