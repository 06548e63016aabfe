"""The `patch` method: principal components across channels, then frames, then patches."""

from eigenpress.codec.patch.decoding import decode
from eigenpress.codec.patch.encoding import encode, forecast_bytes

__all__ = ["decode", "encode", "forecast_bytes"]
