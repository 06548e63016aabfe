"""How a compressed file is known, for code that must not load the codec to find out."""

MAGIC = b"EIGP"
SUFFIX = ".eigp"
