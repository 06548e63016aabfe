"""The error report of one image."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from typing import Any, Literal, Self

from eigenpress.errors import EigenpressError

Status = Literal["ok", "failed", "skipped", "cancelled"]


@dataclass(frozen=True)
class Problem:
    """Why an image has no result."""

    code: str
    message: str


@dataclass(frozen=True, kw_only=True)
class Report:
    """Every measured figure is that of the pixels which decoding the stored file gives."""

    name: str
    status: Status = "ok"
    error: Problem | None = None

    width: int | None = None
    height: int | None = None
    channels: int | None = None
    frames: int | None = None
    dtype: str | None = None
    bit_depth: int | None = None

    source_bytes: int | None = None
    compressed_bytes: int | None = None
    bits_per_pixel: float | None = None
    ratio: float | None = None
    smaller_than_source: bool | None = None

    psnr: float | None = None
    peak: float | None = None
    rmse: float | None = None
    max_error: float | None = None
    frobenius_error: float | None = None
    relative_error: float | None = None
    predicted_error: float | None = None
    band_rmse: list[float] | None = None

    method: str | None = None
    basis: str | None = None
    ranks: list[int] | None = None
    singular_values: list[float] | None = None
    energy_kept: float | None = None
    stored_numbers: int | None = None
    curve: list[list[float]] | None = None

    group: str | None = None
    member: int | None = None

    metadata_dropped: list[str] = field(default_factory=list)
    device: str | None = None
    seconds: float | None = None

    measure_ssim: Callable[[], float | None] | None = field(default=None, repr=False, compare=False)

    @cached_property
    def ssim(self) -> float | None:
        """Structural similarity, computed on first use: it costs about as much as compressing."""
        measure = self.measure_ssim
        value = measure() if measure else None
        # The measurement holds both pictures, which can go now.
        object.__setattr__(self, "measure_ssim", lambda: value)
        return value

    @classmethod
    def of_error(cls, name: str, error: EigenpressError, status: Status = "failed") -> Self:
        return cls(name=name, status=status, error=Problem(error.code, str(error)))

    def to_dict(self) -> dict[str, Any]:
        """The report as strict JSON values."""
        values = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "measure_ssim"}
        return values | {"error": self.error and asdict(self.error), "ssim": self.ssim}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """The inverse of `to_dict`. Fields from a later release are passed over."""
        known = {f.name: values[f.name] for f in fields(cls) if f.name in values}
        error, ssim = values.get("error"), values.get("ssim")
        known["error"] = error and Problem(error["code"], error["message"])
        return cls(**known, measure_ssim=lambda: ssim)

    def __reduce__(self) -> tuple[Any, ...]:
        # A closure cannot be pickled, and would hold both pictures if it could.
        return self.from_dict, (self.to_dict(),)
