"""Image files in and out. Each format's library is imported when a file first needs it."""

from eigenpress.images.encoding import encode
from eigenpress.images.loading import Loaded, load

__all__ = ["Loaded", "encode", "load"]
