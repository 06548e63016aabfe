"""What compressing one image gives."""

from dataclasses import dataclass, field

from eigenpress.picture import Picture
from eigenpress.report import Report


@dataclass(frozen=True)
class Result:
    """A failed image has no data and no reconstruction, and its report says why."""

    data: bytes = field(repr=False)
    """The `.eigp` file. The members of a group all carry the group's file."""
    report: Report
    reconstruction: Picture | None = field(repr=False)
    """What `read(data, report.member)` gives."""
