"""How far decoded images are from their originals.

Both measures take (..., height, width, channels) arrays of any sample type on either device, and
leave out the samples where `counted`, which broadcasts against them, is false. They give host
arrays of float64, in one transfer.
"""

from eigenpress.kernels.metrics.differences import ErrorSums, error_sums
from eigenpress.kernels.metrics.similarity import ssim

__all__ = ["ErrorSums", "error_sums", "ssim"]
