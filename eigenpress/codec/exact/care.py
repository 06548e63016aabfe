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


# Within 3% of THOROUGH on photos, in a quarter of the time.
QUICK = Care(((1, 25),), 4, 4)
# Up to 40% smaller than QUICK on text. These are Pillow's own settings for WebP.
THOROUGH = Care(((4, 80),), 256, 2)
UTMOST = Care(((4, 80), (6, 90)), 256, 0)
FOR_A_PALETTE = Care(((1, 25),), 256, 256)
