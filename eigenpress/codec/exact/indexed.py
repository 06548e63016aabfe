"""Up to 256 colours as a table and context-mixed indices: for scans, masks and text."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec.exact import indices
from eigenpress.codec.exact.runs import Runs
from eigenpress.codec.wire import read_rest, read_samples
from eigenpress.kernels.entropy.fields import FieldReader, damaged, varints

_MOST_COLOURS = 256
_TRIAL_PIXELS = 4096


def encode(strip: NDArray[Any], most_colours: int) -> tuple[int, bytes] | None:
    """The number of colours and the body, if the strip is of uint8 and has few of them."""
    height, width, channels = strip.shape
    if strip.dtype != np.uint8 or channels > 4:
        return None
    trial = strip[:: 1 + height * width // _TRIAL_PIXELS]
    if len(Runs.of(trial).colours) > most_colours:
        return None
    runs = Runs.of(strip)
    if (count := len(runs.colours)) > most_colours:
        return None
    # By brightness, so that the leading bits of an index mean something.
    order = np.argsort(runs.colours.sum(1), kind="stable")
    stream = indices.encode(runs.painted(np.argsort(order)).reshape(height, width), count)
    if stream is None:
        return None
    return count, varints([count]) + runs.colours[order].tobytes() + stream


def decode(body: bytes, shape: tuple[int, int, int], dtype: np.dtype[Any]) -> NDArray[Any]:
    reader = FieldReader(body)
    count, channels = reader.varint(2, _MOST_COLOURS), shape[2]
    if dtype != np.uint8:
        raise damaged("a table of colours does not fit its pixels")
    table = read_samples(reader, count * channels, dtype).reshape(count, channels)
    return table.take(indices.decode(read_rest(reader), shape[:2], count), axis=0)
