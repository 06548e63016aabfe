"""How hard the lossless codecs try."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Care:
    webp_settings: tuple[tuple[int, int], ...]
    """Pairs of WebP's `method` and `quality` to try."""
    indexed_colours: int
    """Up to this many colours the indexed codec is tried. It is slow on what it cannot predict."""
    sure_colours: int
    """Up to this many it is taken without trying WebP, which wins only on long repeats."""
    sure_pixels: int = 0
    """That holds from this many pixels: a scan repeats nothing exactly, but a screen may."""
    strip_bytes: int = 64 * 2**20
    """The default holds a 5K screenshot whole, and keeps WebP's memory to a few hundred MB."""


# Within 3% of THOROUGH on photos, in a quarter of the time.
QUICK = Care(((1, 25),), 4, 4, strip_bytes=16 * 2**20)
# Up to 40% smaller than QUICK on text. These are Pillow's own settings for WebP.
THOROUGH = Care(((4, 80),), 256, 2, sure_pixels=3_000_000)
UTMOST = Care(((4, 80), (6, 90)), 256, 0)
FOR_A_PALETTE = Care(((1, 25),), 256, 256)
