"""From a batch to `patch` payloads. Stills are coded as one stack, and frames item by item."""

import math
from dataclasses import replace

import numpy as np

from eigenpress.codec.method import Batch, Coded, Layout
from eigenpress.codec.patch.aims import Aim
from eigenpress.codec.patch.corrections import correct, correction_steps
from eigenpress.codec.patch.domain import Domain, why_unfit
from eigenpress.codec.patch.encoder import encode_stack
from eigenpress.codec.patch.forecast import Forecast, at_step, at_steps, step_for
from eigenpress.codec.patch.outlook import look_over
from eigenpress.codec.patch.payload import Frame, Payload
from eigenpress.codec.patch.sharing import Sharing, find_sharing
from eigenpress.codec.patch.stack import Image, Stack
from eigenpress.errors import TargetError
from eigenpress.kernels.device import namespace_of, stacked
from eigenpress.kernels.entropy.fields import varints

# About the size of an image that keeps nothing.
_LEAST_IMAGE_BYTES = 36


def encode(batch: Batch) -> list[Coded | TargetError]:
    layout = batch.layouts[0]
    if cause := why_unfit(layout):
        return [TargetError(cause)] * len(batch.goals)
    stack = _stack_of(batch)
    if layout.frames == 1:
        coded = _encode_frames(stack)
        return [
            _coded([each], None, layout, stack.domain.scales[n]) for n, each in enumerate(coded)
        ]
    items = (slice(at, at + layout.frames) for at in range(0, len(stack.pixels), layout.frames))
    return [_encode_together(stack.take(item), layout) for item in items]


def forecast_bytes(batch: Batch) -> list[float]:
    """For stills, from a sample of their patches."""
    stack = _stack_of(batch)
    whole = look_over(stack.domain.to_working(stack.pixels)).whole
    steps, _ = stack.aim.first_steps(whole, stack.domain, stack.samples)
    return list((at_steps(whole.bits, steps) / 8).tolist())


def _stack_of(batch: Batch) -> Stack:
    items, frames, *shape = batch.pixels.shape
    goals, counted = batch.goals, batch.counted
    if goals[0].squared_error is not None:
        aim = Aim("squared_error", np.array([goal.squared_error for goal in goals]).ravel())
    elif goals[0].max_error is not None:
        aim = Aim(
            "max_error", np.repeat(np.array([goal.max_error for goal in goals], float), frames)
        )
    else:
        sizes = np.array([goal.payload_bytes for goal in goals], float)
        framing = [2 + frames * (2 + len(varints([int(size)]))) for size in sizes]
        aim = Aim("bytes", np.repeat((sizes - framing) / frames, frames))
    if counted is not None:
        wide = (*batch.pixels.shape[:4], counted.shape[-1])
        counted = namespace_of(counted).broadcast_to(counted, wide).reshape(-1, *wide[2:])
    return Stack(
        pixels=batch.pixels.reshape(items * frames, *shape),
        counted=counted,
        domain=Domain.of(batch.layouts),
        aim=aim,
        thorough=batch.effort == "max",
    )


def _encode_frames(stack: Stack) -> list[tuple[Image, Frame] | None]:
    """Each item on its own, or None where its aim cannot be met."""
    if stack.aim.kind != "max_error":
        return [(image, Frame(image.data)) if image else None for image in encode_stack(stack)]
    found: list[tuple[Image, Frame] | None] = [None] * len(stack.pixels)
    steps = correction_steps(stack)
    possible = np.flatnonzero(steps)
    if len(possible):
        stack, steps = stack.take(possible), steps[possible]
        images = [image for image in encode_stack(stack) if image is not None]
        decoded = stacked([image.decoded for image in images])
        corrections = correct(stack, decoded, steps)
        for row, (item, image) in enumerate(zip(possible, images, strict=True)):
            spread = decoded[row].size * (steps[row] ** 2 - stack.domain.is_whole) / 12
            image = replace(
                image, decoded=decoded[row], predicted_error=min(image.predicted_error, spread)
            )
            found[item] = image, Frame(image.data, corrections=corrections[row])
    return found


def _encode_together(stack: Stack, layout: Layout) -> Coded | TargetError:
    sharing, frames = find_sharing(stack), np.arange(layout.frames)
    groups, weights, spent = [(frames, stack)], {}, 0
    if sharing is not None:
        predicted, others = stack.take(sharing.frames), np.setdiff1d(frames, sharing.frames)
        groups = [
            (
                sharing.frames,
                replace(predicted, domain=replace(predicted.domain, base=sharing.base)),
            )
        ]
        groups += [(others, stack.take(others))] if len(others) else []
        weights = dict(zip(sharing.frames.tolist(), sharing.weights.frames_to_bytes(), strict=True))
        spent = len(
            Payload(_shared_parts(sharing), [Frame(b"", w) for w in weights.values()]).to_bytes()
        )
    if stack.aim.kind == "bytes":
        aims = _shares_of(stack.aim.limits.sum() - spent, [some for _, some in groups])
        groups = [
            (which, replace(some, aim=aim)) for (which, some), aim in zip(groups, aims, strict=True)
        ]

    coded: list[tuple[Image, Frame] | None] = [None] * layout.frames
    for which, some in groups:
        for index, each in zip(which.tolist(), _encode_frames(some), strict=True):
            coded[index] = each and (each[0], replace(each[1], weights=weights.get(index, b"")))
    return _coded(coded, sharing, layout, stack.domain.scales[0])


def _shares_of(room: float, stacks: list[Stack]) -> list[Aim]:
    """Share out bytes so that all frames come to about the same step."""
    forecasts = [look_over(stack.domain.to_working(stack.pixels)).whole for stack in stacks]
    spare = room - _LEAST_IMAGE_BYTES * sum(len(stack.pixels) for stack in stacks)
    (step,), _ = step_for(
        1 / (Forecast.together(forecasts).bits + 1), np.array([1 / max(8 * spare, 1)])
    )
    needs = [at_step(forecast.bits, step) + 1 for forecast in forecasts]
    total = sum(need.sum() for need in needs)
    return [Aim("bytes", np.floor(_LEAST_IMAGE_BYTES + spare * need / total)) for need in needs]


def _shared_parts(sharing: Sharing | None) -> list[tuple[int, bytes | memoryview]]:
    if sharing is None:
        return []
    return [(int(b), i.data) for b, i in zip(sharing.weights.bits, sharing.images, strict=True)]


def _coded(
    frames: list[tuple[Image, Frame] | None], sharing: Sharing | None, layout: Layout, scale: float
) -> Coded | TargetError:
    images = [each[0] for each in frames if each]
    if len(images) < len(frames):
        return TargetError("method=patch cannot meet the target")
    payload = Payload(_shared_parts(sharing), [each[1] for each in frames if each]).to_bytes()
    errors = [image.predicted_error for image in images]
    lead = images[0] if sharing is None else sharing.images[0]
    samples = layout.frames * lead.decoded.size
    return Coded(
        payload=payload,
        decoded=stacked([image.decoded for image in images]),
        predicted_errors=[math.sqrt(error) for error in errors],
        ranks=lead.facts.ranks,
        singular_values=(lead.facts.spectrum * scale).tolist(),
        energy_kept=max(0.0, 1 - errors[0] / scale**2 / max(lead.facts.energy, 1e-30)),
        curve=lead.facts.curve(len(payload), math.sqrt(sum(errors) / samples)),
        basis="own" if any(image.facts.header.turns for image in images) else "built-in",
    )
