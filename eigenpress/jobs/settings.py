"""The operator's settings, each read from an `EIGENPRESS_*` variable."""

import math
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from eigenpress.errors import OptionError
from eigenpress.limits import Limits, variable_for, whole_setting

DEFAULT_OWNER = "default"
_WHOLE = ("max_body_bytes", "max_files", "max_backlog_images", "max_backlog_jobs")
_DURATIONS = ("lease_seconds", "hang_seconds", "stop_seconds", "retention_days")


@dataclass(frozen=True, kw_only=True)
class Settings:
    store_url: str = field(repr=False)
    broker_url: str = field(repr=False)
    api_keys: dict[str, str] = field(default_factory=dict, repr=False)
    """The owner of each key."""
    limits: Limits = field(default_factory=Limits)

    max_body_bytes: int = 4 * 2**30
    max_files: int = 10_000
    max_backlog_images: int = 1_000_000
    max_backlog_jobs: int = 1_000

    lease_seconds: float = 15
    """How long a worker may be silent before its batches go to another."""
    hang_seconds: float = 15
    """How long the smallest batch may take. Larger ones get more, in proportion."""
    stop_seconds: float = 8
    """How long a stopping worker waits for its batches. Docker kills after 10."""
    retention_days: float = math.inf

    @classmethod
    def from_environment(
        cls, data: Path, store_url: str | None = None, broker_url: str | None = None
    ) -> Self:
        """A store or broker that is not named lives under the folder `data`."""
        data = data.expanduser().resolve()
        return cls(
            store_url=store_url or (data / "store").as_uri(),
            broker_url=broker_url or (data / "broker").as_uri().replace("file", "filesystem", 1),
            api_keys=_owners_by_key(os.environ.get(variable_for("api_keys"), "")),
            limits=Limits.from_environment(),
            **{name: whole_setting(name, getattr(cls, name)) for name in _WHOLE},
            **{name: _duration(name, getattr(cls, name)) for name in _DURATIONS},  # type: ignore[arg-type]
        )

    @property
    def beat_seconds(self) -> float:
        """The time between heartbeats, and between sweeps: several fit in a lease."""
        return self.lease_seconds / 8


def without_password(url: str) -> str:
    url = re.sub(r"(?<=//).*@", "", url)
    return re.sub(r"(?i)([?&]\w*(?:secret|password|token|key)\w*=)[^&]*", r"\1...", url)


def _duration(setting: str, default: float) -> float:
    text = os.environ.get(variable_for(setting), "").strip()
    if text and not (re.fullmatch(r"\d*\.?\d+", text) and float(text) > 0):
        raise OptionError(f"{variable_for(setting)} must be a number above 0, not {text!r}")
    return float(text or default)


def _owners_by_key(text: str) -> dict[str, str]:
    owners: dict[str, str] = {}
    for pair in text.strip().removesuffix(",").split(",") if text.strip() else []:
        owner, _, key = pair.partition(":") if ":" in pair else (DEFAULT_OWNER, "", pair)
        owner, key = owner.strip(), key.strip()
        if not (owner and re.fullmatch(r"[!-~]+", key)):
            raise OptionError(f"{variable_for('api_keys')} must look like alice:KEY1,bob:KEY2")
        if owners.setdefault(key, owner) != owner:
            raise OptionError(f"{variable_for('api_keys')} gives one key to two owners")
    return owners
