"""The `plane` method: each channel of each frame is cut to a rank, and its factors are coded.

pixels ─▶ spectra (SVD) ─▶ model ─▶ search for ranks and a step ─▶ integer factors ─▶ payload
"""

from eigenpress.codec.plane.encoder import encode
from eigenpress.codec.plane.payload import decode

__all__ = ["decode", "encode"]
