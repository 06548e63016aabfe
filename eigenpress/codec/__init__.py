"""Pictures to `.eigp` bytes and back."""
