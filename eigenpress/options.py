"""What a user asks for: one target, and how to reach it."""

import math
from dataclasses import asdict, dataclass, fields
from numbers import Integral, Real
from typing import Any, Literal, Self, get_args

from eigenpress.errors import OptionError

Method = Literal["auto", "plane", "patch", "exact"]
Effort = Literal["normal", "max"]
DeviceChoice = Literal["auto", "cpu", "gpu"]

DEFAULT_PSNR = 38.0
TARGETS = ("psnr", "max_error", "max_bytes", "ratio", "rank", "energy")
_PLANE_TARGETS = ("rank", "energy")
_WHOLE_TARGETS = ("max_bytes", "rank")
_CHOICES = {"method": Method, "effort": Effort, "device": DeviceChoice}


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of the library, the command line and the API. Give one target at most."""

    psnr: float | None = None
    max_error: float | None = None
    max_bytes: int | None = None
    ratio: float | None = None
    rank: int | None = None
    energy: float | None = None
    method: Method = "auto"
    effort: Effort = "normal"
    device: DeviceChoice = "auto"
    keep_metadata: bool = False
    together: bool = False

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in get_args(choices):
                raise OptionError(f"{name} is one of {', '.join(get_args(choices))}, not {value!r}")
        for name in ("keep_metadata", "together"):
            if not isinstance(value := getattr(self, name), bool):
                raise OptionError(f"{name} is true or false, not {value!r}")
        given = [name for name in TARGETS if getattr(self, name) is not None]
        if len(given) > 1:
            raise OptionError(f"give one target, not {' and '.join(given)}")
        for name in given:
            object.__setattr__(self, name, _checked_target(name, getattr(self, name)))
        if self.target in _PLANE_TARGETS:
            if self.method not in ("auto", "plane"):
                raise OptionError(f"{self.target} needs method=plane, not {self.method}")
            object.__setattr__(self, "method", "plane")
        if self.target == "max_error" and self.method == "plane":
            raise OptionError("method=plane cannot promise max_error; use auto, patch or exact")

    @property
    def target(self) -> str | None:
        """The name of the target that was given."""
        return next((name for name in TARGETS if getattr(self, name) is not None), None)

    @classmethod
    def from_keywords(cls, **keywords: Any) -> Self:
        """Like the constructor, but an unknown name is an `OptionError`."""
        known = [field.name for field in fields(cls)]
        if unknown := sorted(keywords.keys() - set(known)):
            raise OptionError(f"no option is named {unknown[0]!r}; there are {', '.join(known)}")
        return cls(**keywords)

    def to_dict(self) -> dict[str, Any]:
        """The options as JSON values, without the targets that were not given."""
        return {name: value for name, value in asdict(self).items() if value is not None}


def _checked_target(name: str, value: Any) -> float:
    whole = name in _WHOLE_TARGETS
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not is_number:
        raise OptionError(f"{name} is a {'whole ' if whole else ''}number, not {value!r}")
    if name == "max_error":
        valid, wanted = 0 <= value < math.inf, "0 or more"
    elif name == "energy":
        valid, wanted = 0 < value <= 1, "above 0 and at most 1"
    else:
        valid, wanted = 0 < value < math.inf, "above 0"
    if not valid:
        raise OptionError(f"{name} must be finite and {wanted}, not {value}")
    return int(value) if whole else float(value)
