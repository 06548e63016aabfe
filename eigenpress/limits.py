"""Limits on inputs, checked from headers before anything is allocated."""

import os
from dataclasses import dataclass, fields
from typing import Self

from eigenpress.errors import LimitError, OptionError


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The defaults admit a 200 MP photo with alpha."""

    max_samples: int = 1_000_000_000
    max_file_bytes: int = 2 * 2**30
    max_zip_entries: int = 100_000
    max_zip_bytes: int = 32 * 2**30

    @classmethod
    def from_environment(cls) -> Self:
        return cls(**{f.name: whole_setting(f.name, getattr(cls, f.name)) for f in fields(cls)})

    def check(self, limit: str, amount: int, what: str) -> None:
        """Refuse `amount` of `what` if it is past the limit of that name."""
        if amount > (allowed := getattr(self, limit)):
            raise LimitError(
                f"{amount:,} {what} is past the limit of {allowed:,} ({variable_for(limit)})"
            )

    def check_file(self, size: int) -> None:
        self.check("max_file_bytes", size, "bytes in a file")

    def check_samples(self, count: int) -> None:
        self.check("max_samples", count, "samples in all pages")

    def check_shape(self, frames: int, height: int, width: int, channels: int) -> None:
        what = f"samples ({width}×{height} pixels × {channels} channels × {frames} frames)"
        self.check("max_samples", frames * height * width * channels, what)


def variable_for(setting: str) -> str:
    return f"EIGENPRESS_{setting.upper()}"


def whole_setting(setting: str, default: int) -> int:
    """The positive whole number in a setting's variable."""
    text = os.environ.get(variable_for(setting), "").strip() or str(default)
    if not text.isdecimal() or int(text) == 0:
        raise OptionError(f"{variable_for(setting)} must be a whole number above 0, not {text!r}")
    return int(text)
