"""Quantised patches, as the encoder, the entropy coder and the decoder hand them on."""

from dataclasses import dataclass

from eigenpress.kernels.device import Array


@dataclass(frozen=True)
class Levels:
    """Each patch keeps its leading components, in scan order, as whole numbers of steps."""

    splits: Array
    tilts: Array
    """Like `splits`, (items, tiles)."""
    ranks: Array
    """(items, tiles, CELLS): at a patch's first cell, how many it keeps, with its mean; else 0."""
    starts: Array
    """(items, tiles): where in `values` each tile's patches begin."""
    values: Array

    def take(self, items: Array) -> "Levels":
        splits, tilts, ranks, starts = (
            part[items] for part in (self.splits, self.tilts, self.ranks, self.starts)
        )
        return Levels(splits, tilts, ranks, starts, self.values)
