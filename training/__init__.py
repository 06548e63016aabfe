"""Scripts that make the built-in tables."""
