"""Pages of text, tables and charts, as HTML with inline SVG. It knows nothing of learning."""
