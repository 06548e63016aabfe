"""Batch image compression by truncated SVD, to the error or size that you name."""
