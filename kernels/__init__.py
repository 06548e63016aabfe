"""Arrays in, arrays out, on numpy or CuPy."""
