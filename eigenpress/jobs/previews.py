"""What the API asks of a worker when the page wants to show an image."""

from eigenpress.jobs.records import Record
from eigenpress.jobs.stores.base import Span


class PreviewRequest(Record):
    key: str
    """Where the preview goes."""
    compressed: Span
    member: int | None
    source: Span | None
    frame: int
    tile: tuple[int, int] | None

    @property
    def problem_key(self) -> str:
        """Where the message goes if there can be no preview."""
        return f"{self.key}.problem"
