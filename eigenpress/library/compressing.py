"""Compressing one image, or many."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from eigenpress.codec import decoder, encoder, exact
from eigenpress.codec.result import Result
from eigenpress.errors import EigenpressError, OptionError
from eigenpress.library.cores import blas_threads, thread_count
from eigenpress.library.intake import Source
from eigenpress.library.pipeline import Pipeline
from eigenpress.library.trust import TRIAL_OPTIONS, checked_device, trial_images
from eigenpress.limits import Limits
from eigenpress.options import DeviceChoice, Options


def compress(
    image: Any,
    *,
    name: str | None = None,
    limits: Limits | None = None,
    threads: int | None = None,
    **options: Any,
) -> Result:
    """Compress a path, a file's bytes, a PIL image, a numpy or CuPy array, or a `Picture`.

    `options` are the fields of `Options`. An image that fails raises an `EigenpressError`.
    """
    pipeline = _pipeline(options, limits, threads)
    source = Source.of(image if name is None else (name, image), "image")
    loaded = source.take(pipeline.limits, pipeline.options.keep_metadata, may_borrow=True)
    # Only `plane` has products large enough for BLAS's threads; idle ones spin and take a core.
    with blas_threads(pipeline.threads if pipeline.options.method == "plane" else 1):
        (answer,) = pipeline.code([loaded], pipeline.threads)
    if isinstance(answer, EigenpressError):
        raise answer
    return answer


def compress_many(
    images: Iterable[Any],
    *,
    limits: Limits | None = None,
    threads: int | None = None,
    **options: Any,
) -> Iterator[Result]:
    """Compress images as they are needed, and give one result for each, in order.

    An image is what `compress` takes, a callable that returns that, or a (name, image) pair.
    One that fails gives a result whose report says why, and the rest go on.
    """
    if isinstance(images, str | bytes | os.PathLike) or not isinstance(images, Iterable):
        raise OptionError(f"give a list or an iterator of images, not {type(images).__name__}")
    return _pipeline(options, limits, threads).run(images)


def warm_up(device: DeviceChoice = "auto") -> None:
    """Compile or load the loops now, so that the first image does not wait for them."""
    chosen = checked_device(device)
    exact.encode(np.eye(8, dtype=np.uint8)[None, ..., None])
    for options in TRIAL_OPTIONS:
        for answer in encoder.encode(trial_images()[:1], options, chosen):
            if isinstance(answer, Result):
                _ = answer.report.ssim
                decoder.decode(answer.data, None, chosen, Limits())


def _pipeline(options: dict[str, Any], limits: Limits | None, threads: int | None) -> Pipeline:
    chosen = Options.from_keywords(**options)
    limits = limits or Limits.from_environment()
    return Pipeline(chosen, checked_device(chosen.device), limits, thread_count(threads))
