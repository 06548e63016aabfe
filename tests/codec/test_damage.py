"""A damaged, cut or newer file gets a clear error: never wrong pixels, a crash or a hang."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import eigenpress
from eigenpress import FormatError, LimitError, Limits, NewerFormatError
from eigenpress.codec import container, details
from eigenpress.codec.wire import deflate
from eigenpress.kernels.entropy.fields import sized
from eigenpress.library import describe
from tests.codec.pictures import photo
from tests.samples.make import encoded, sources

SMALL = Limits(max_samples=200_000)
each_sample = pytest.mark.parametrize("name", sources())


def mutated(contents, rng):
    data = bytearray(contents)
    for _ in range(rng.integers(1, 4)):
        # Half of the changes hit the first bytes, where the sizes and tables are.
        at = int(rng.integers(5, len(data) if rng.random() < 0.5 else min(len(data), 70)))
        match rng.integers(6):
            case 0 | 1:
                data[at] ^= 1 << rng.integers(8)
            case 2:
                data[at] = rng.choice([0, 1, 127, 128, 255])
            case 3:
                data[at] = (data[at] + rng.choice([1, 255])) % 256
            case _:
                count = min(rng.integers(1, 12), len(data) - at)
                data[at : at + count] = rng.bytes(count) if at % 2 else b"\xff" * count
    return bytes(data)


def resized(contents, rng):
    """One section cut or grown, with its length put right."""
    pages = container.parse(container.seal(contents), SMALL)
    sections = pages[rng.integers(len(pages))].sections
    tag = list(sections)[rng.integers(len(sections))]
    at = rng.integers(len(sections[tag]) + 1)
    tail = rng.bytes(rng.integers(9)) + sections[tag][at:] if rng.random() < 0.5 else b""
    sections[tag] = sections[tag][:at] + tail
    return container.write(pages)[:-4]


@each_sample
def test_every_cut_and_every_flipped_byte_is_refused(name):
    data = encoded(name)
    for at in range(0, len(data), 1 + len(data) // 200):
        flipped = data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :]
        for bad in (data[:at], flipped, data + data[: at + 1]):
            with pytest.raises(FormatError):
                eigenpress.read(bad)


@each_sample
def test_changes_under_a_repaired_checksum_give_an_error_or_a_possible_picture(name):
    contents, rng = encoded(name)[:-4], np.random.default_rng(0)
    eigenpress.read(container.seal(contents))  # Loading the compiled loops takes memory too.
    refused = 0
    tracemalloc.start()
    for turn in range(150):
        data = container.seal((mutated if turn % 4 else resized)(contents, rng))
        try:
            header = describe(data, limits=SMALL)
            pixels = eigenpress.read(data, 0 if turn % 3 == 0 else None, limits=SMALL).pixels
        except (FormatError, LimitError):
            refused += 1
        else:
            assert pixels.shape[1:] == (header["height"], header["width"], header["channels"])
            assert pixels.dtype == header["dtype"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert refused
    assert peak < 64 * 2**20


@pytest.fixture(scope="module")
def contents():
    return eigenpress.compress(photo(), method="exact").data[:-4]


@pytest.mark.parametrize(
    ("data", "message"),
    [(b"", "empty"), (b"\x89PNG\r\n\x1a\n" + bytes(30), "not a .eigp"), (b"EIG", "cut short")],
)
def test_the_cause_is_named(data, message):
    with pytest.raises(FormatError, match=message):
        eigenpress.read(data)


def test_a_newer_version_section_or_codec_asks_for_a_later_release(contents):
    (page,) = container.parse(container.seal(contents), SMALL)
    new_codec = replace(page, sections={container.EXACT: bytes([48]) + sized(b"\x63")})
    new_method = replace(page, sections={container.LOSSY: b"\x09"})
    for data in (
        container.seal(b"EIGP\x02" + contents[5:]),
        container.seal(contents + b"Z" + sized(b"new")),
        container.write([new_codec]),
        container.write([new_method]),
    ):
        with pytest.raises(NewerFormatError, match="later release"):
            eigenpress.read(data)


def test_an_optional_section_of_a_later_release_is_passed_over(contents):
    data = container.seal(contents + b"z" + sized(b"new"))
    np.testing.assert_array_equal(eigenpress.decompress(data), photo())


def test_declared_sizes_are_refused_before_anything_is_allocated(contents):
    (page,) = container.parse(container.seal(contents), SMALL)
    with pytest.raises(LimitError, match="EIGENPRESS_MAX_SAMPLES"):
        eigenpress.read(container.write([replace(page, shape=(1, 60_000, 60_000, 3))]))
    with pytest.raises(LimitError):
        eigenpress.read(container.write([page] * 30), limits=SMALL)


@pytest.mark.parametrize(
    "text",
    [
        b"[]",
        b'{"names":["one","too many"]}',
        b'{"profile":{"$bytes":3}}',
        b'{"nodata":"x"}',
        b'{"members":[7]}',
        b"[" * 100_000,
        b" " * (details._MAX_BYTES + 1),
    ],
    ids=range(7),
)
def test_impossible_details_are_refused(contents, text):
    body = container.DETAILS.to_bytes() + sized(deflate(sized(text)))
    with pytest.raises(FormatError):
        eigenpress.read(container.seal(contents + body))
