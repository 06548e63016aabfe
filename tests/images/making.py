"""Pixels and files for the tests."""

import io
import struct
import zlib

import numpy as np
import tifffile
from PIL import Image

from eigenpress.images import encode, load

HEIGHT, WIDTH = 23, 37


def scene(channels=3, dtype=np.uint8, top=None, seed=0, height=HEIGHT, width=WIDTH):
    """Smooth shading with a bright corner, which no turn or flip maps onto itself."""
    rng = np.random.default_rng(seed)
    rows, columns = np.mgrid[:height, :width]
    slopes = rng.uniform(0.1, 0.35, (2, channels))
    values = 0.1 + rows[..., None] / height * slopes[0] + columns[..., None] / width * slopes[1]
    values[: height // 4, : width // 4] += 0.15
    values += rng.uniform(0, 0.004, values.shape)
    dtype = np.dtype(dtype)
    top = top or (1000 if dtype.kind == "f" else min(np.iinfo(dtype).max, 2**52))
    return ((values - 0.5 * (dtype.kind != "u")) * top).astype(dtype)


def saved(image, format, **settings):
    if isinstance(image, np.ndarray):
        image = Image.fromarray(image[..., 0] if image.shape[2:] == (1,) else image)
    file = io.BytesIO()
    image.save(file, format, **settings)
    return file.getvalue()


def tiff(pixels, **settings):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **settings)
    return file.getvalue()


def tiff_pages(*pages):
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        for pixels, settings in pages:
            writer.write(pixels, metadata=None, **settings)
    return file.getvalue()


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def with_png_chunk(data, kind, body, at_end=False):
    place = len(data) - 12 if at_end else 33
    return data[:place] + png_chunk(kind, body) + data[place:]


def with_jpeg_segment(data, marker, body):
    return data[:2] + bytes([0xFF, marker]) + struct.pack(">H", len(body) + 2) + body + data[2:]


def exif(tags):
    block = Image.Exif()
    block.update(tags)
    return block.tobytes()


def first_frame(data, **options):
    return load(data, **options).picture.pixels[0]


def opened(picture, format=None):
    return Image.open(io.BytesIO(encode(picture, format)[0]))


def mean_error(found, wanted):
    assert found.shape == wanted.shape
    return np.abs(found.astype(float) - wanted).mean()


def assert_same(found, wanted):
    np.testing.assert_array_equal(found, wanted, strict=True)
