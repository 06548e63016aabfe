"""Fit the built-in tables of the `patch` method to a folder of photos.

    python -m training.patch FOLDER

Stored files name their tables, so a release that changes them must keep the old ones too.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eigenpress.codec.method import Layout
from eigenpress.codec.patch.aims import Aim
from eigenpress.codec.patch.domain import Domain
from eigenpress.codec.patch.encoder import encode_stack
from eigenpress.codec.patch.header import Header
from eigenpress.codec.patch.stack import Stack
from eigenpress.kernels.entropy.fields import FieldReader
from eigenpress.kernels.patch import basis, model
from eigenpress.kernels.patch.coding import read_levels
from training.basis import fit_bases
from training.contexts import Example, first_model, fit_model

TARGETS = (28, 32, 35, 38, 41, 46)
KINDS = {"plain": False, "trellis": True}


def quantised(photo: NDArray[Any], psnr: float, trellis: bool) -> Example:
    domain = Domain.of([Layout(1, *photo.shape, photo.dtype, 0, 255)])
    aim = Aim("squared_error", np.array([photo.size * 255**2 / 10 ** (psnr / 10)]))
    stack = Stack(pixels=photo[None], counted=None, domain=domain, aim=aim, thorough=trellis)
    (image,) = encode_stack(stack)
    assert image is not None
    reader = FieldReader(image.data)
    coding = Header.read(reader, photo.shape[2]).coding(*photo.shape[:2])
    levels = read_levels(reader.take(reader.remaining), coding, np)
    sizes = levels.ranks[0].sum(1)
    starts = np.cumsum(sizes) - sizes
    places = np.arange(sizes.sum()) + np.repeat(levels.starts[0] - starts, sizes)
    return type(levels)(
        levels.splits, levels.tilts, levels.ranks, starts[None], levels.values[places]
    ), coding


def save(tables: dict[str, NDArray[Any]], models: dict[str, model.Model]) -> None:
    for kind, fitted in models.items():
        tables |= {f"{kind}_{name}": getattr(fitted, name) for name in model.MODEL_TABLES}
    np.savez_compressed(model.TABLES_FILE, allow_pickle=False, **tables)
    for cached in (model.built_in_tables, model.built_in_model, basis.built_in_basis):
        cached.cache_clear()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    paths = sorted(parser.parse_args().folder.glob("*.png"))
    photos = [np.asarray(Image.open(path).convert("RGB")) for path in paths]
    tables = fit_bases(photos)
    # The levels do not depend on the model, so any model serves to make the examples.
    save(tables, {kind: first_model(trellis) for kind, trellis in KINDS.items()})
    models = {}
    for kind, trellis in KINDS.items():
        # Small photos take turns at the targets; the few large ones take them all.
        examples = [
            quantised(photo, psnr, trellis)
            for number, photo in enumerate(photos)
            for psnr in (TARGETS if photo.size > 3e6 else TARGETS[number % 3 :: 3])
        ]
        models[kind] = fit_model(examples, trellis)
    save(tables, models)


if __name__ == "__main__":
    main()
