"""Fitting a model to quantised photos: the weights of evidence, the edge gains, and the tables.

The evidence is read through the coder itself, one piece at a time, so that no second copy of its
logic can drift from the first.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, optimize

from eigenpress.kernels.entropy.codebook import family
from eigenpress.kernels.entropy.tokens import LITERAL_TOKENS, TOKEN_EDGES, TOKENS
from eigenpress.kernels.patch import contexts
from eigenpress.kernels.patch.coding import Coding, find_symbols
from eigenpress.kernels.patch.geometry import CELLS, LEVELS
from eigenpress.kernels.patch.levels import Levels
from eigenpress.kernels.patch.model import CLASSES, PLACE_CLASSES, Model
from eigenpress.kernels.patch.neighbours import MEAN_GAINS
from eigenpress.kernels.patch.scan import SCAN_LEVELS
from training.family import to_frequencies

Example = tuple[Levels, Coding]

_WEIGHT_ONE = 2**12
_SAMPLES_AN_EXAMPLE = 20_000
_PROBE_GAIN = 2**12


def first_model(trellis: bool) -> Model:
    count = contexts.FIRST_LEVEL_CONTEXT + contexts.LEVEL_CONTEXTS * (1 + trellis)
    weights = np.zeros((2, CLASSES, contexts.EVIDENCE), np.int16)
    gains = np.zeros((LEVELS, MEAN_GAINS), np.int16)
    return Model(trellis, weights, gains, np.tile(to_frequencies(np.ones(TOKENS)), (count, 1)))


def fit_model(examples: list[Example], trellis: bool) -> Model:
    model = first_model(trellis)
    model = _with(model, weights=_fit_weights(examples, model), gains=_fit_gains(examples, model))
    return _with(model, frequencies=_fit_frequencies(examples, model))


def _with(model: Model, **changes: Any) -> Model:
    return replace(model, _placed={}, **changes)


def _symbols(example: Example, model: Model) -> tuple[NDArray[Any], NDArray[Any]]:
    levels, coding = example
    (tops,) = coding.streams
    symbols = find_symbols(levels, replace(coding, model=model), tops)
    spans = [slice(*span) for span in symbols.spans]
    values, found = (
        np.concatenate([a[s] for s in spans]) for a in (symbols.values, symbols.contexts)
    )
    return values, found.astype(int)


def _patches(example: Example) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Each patch's rank, level and plane."""
    levels, coding = example
    cells = np.flatnonzero(levels.ranks)
    sizes = np.diff(cells, append=levels.ranks.size)
    return (
        levels.ranks.ravel()[cells],
        np.log2(sizes).astype(int) // 2,
        cells // CELLS % coding.grid.planes,
    )


def _fit_weights(examples: list[Example], model: Model) -> NDArray[np.int16]:
    probes = [
        _with(model, weights=model.weights + _WEIGHT_ONE * one)
        for one in np.eye(contexts.EVIDENCE, dtype=np.int16)
    ]
    random = np.random.default_rng(0)
    columns = [_evidence(example, probes, random) for example in examples]
    evidence, magnitudes, classes = map(np.concatenate, zip(*columns, strict=True))
    order = np.argsort(classes, kind="stable")
    groups = np.split(order, np.searchsorted(classes[order], np.arange(1, 2 * CLASSES)))
    pooled = _regress(evidence[::16], magnitudes[::16], np.full(contexts.EVIDENCE, 0.05))
    weights = [_regress(evidence[rows], magnitudes[rows], pooled) for rows in groups]
    return np.rint(np.minimum(weights, 7.9) * _WEIGHT_ONE).astype(np.int16).reshape(2, CLASSES, -1)


def _evidence(
    example: Example, probes: list[Model], random: np.random.Generator
) -> tuple[NDArray[Any], ...]:
    """For some levels: each piece of evidence, the magnitude, and the class."""
    ranks, levels, planes = _patches(example)
    indices = np.arange(ranks.sum()) - np.repeat(np.cumsum(ranks) - ranks, ranks)
    places = np.repeat(np.searchsorted(SCAN_LEVELS, levels), ranks) + indices
    classes = PLACE_CLASSES[places] + CLASSES * np.repeat(planes > 0, ranks)
    is_last = (indices == np.repeat(ranks - 1, ranks))[indices > 0]
    chosen = random.permutation(np.flatnonzero(~is_last))[:_SAMPLES_AN_EXAMPLE]
    evidence = []
    for probe in probes:
        found = _symbols(example, probe)[1] - contexts.FIRST_LEVEL_CONTEXT
        bins = found[found >= 0][chosen] % 64
        shifts = np.maximum(bins // 4 - 1, 0)
        evidence.append((bins - 4 * shifts + 0.5 * (shifts > 0)) * 2.0 ** (shifts - 7))
    magnitudes = np.abs(example[0].values[indices > 0][chosen])
    return np.stack(evidence, 1).astype(np.float32), magnitudes, classes[indices > 0][chosen]


def _regress(evidence: NDArray[Any], magnitudes: NDArray[Any], prior: NDArray[Any]) -> NDArray[Any]:
    """The non-negative weights under which geometric magnitudes are likeliest, held to a prior."""
    weights, pull = prior, 100.0
    for _ in range(6):
        expected = np.maximum(evidence @ weights, 0.02)
        weighted = evidence / (expected * (1 + expected))[:, None]
        root = linalg.cholesky(weighted.T @ evidence + pull * np.eye(len(prior)))
        wanted = linalg.solve_triangular(root, weighted.T @ magnitudes + pull * prior, trans="T")
        weights = optimize.nnls(root, wanted)[0]
    return weights


def _fit_gains(examples: list[Example], model: Model) -> NDArray[np.int16]:
    """A mean's miss is linear in the gains; they make the misses' logarithms smallest."""
    trials = np.vstack([np.zeros(MEAN_GAINS), np.eye(MEAN_GAINS)]).astype(np.int16) * _PROBE_GAIN
    probes = [_with(model, gains=np.tile(trial, (LEVELS, 1))) for trial in trials]

    def misses(example: Example, probe: Model) -> NDArray[Any]:
        values, found = _symbols(example, probe)
        return values[
            (found >= contexts.FIRST_SIGNED_CONTEXT) & (found < contexts.FIRST_LEVEL_CONTEXT)
        ]

    seen = np.hstack([[misses(example, probe) for probe in probes] for example in examples[::2]])
    slopes = (seen[1:] - seen[0]).T / _PROBE_GAIN

    def cost(gains: NDArray[Any]) -> float:
        return float(np.log(2 + (seen[0] + slopes @ gains * 256) ** 2).mean())

    return np.tile(
        np.rint(optimize.minimize(cost, np.zeros(MEAN_GAINS)).x * 256), (LEVELS, 1)
    ).astype(np.int16)


def _fit_frequencies(examples: list[Example], model: Model) -> NDArray[np.uint16]:
    counts = np.zeros(model.frequencies.size)
    for example in examples:
        values, found = _symbols(example, model)
        tokens = np.searchsorted(TOKEN_EDGES, np.abs(values), "right") - 1
        # Busy photos have most of the symbols, but each photo's size counts alike.
        say = min(1.0, (100_000 / len(values)) ** 0.5)
        counts += say * np.bincount(found * TOKENS + tokens, minlength=len(counts))
    counts = counts.reshape(-1, TOKENS)
    shares = family() / family().sum(1, keepdims=True)
    tables, prior = [], shares[len(shares) // 2 + 30]
    for tally in counts:
        # A context that the photos seldom reach leans on the general table that suits it best,
        # or, if they never do, on the last context's.
        if tally.sum() > LITERAL_TOKENS:
            prior = shares[np.argmax(np.log(shares) @ tally)]
        tables.append(to_frequencies(tally + 24 * prior))
    return np.array(tables)
