"""Following a run of reports from its first line to its summary and exit status."""

import json
import sys
import time

from eigenpress.cli.display import Display, printable
from eigenpress.cli.summary import Summary, describe
from eigenpress.errors import NotAnImageError
from eigenpress.options import Options
from eigenpress.report import Report


class Tally(Display):
    """With `as_json`, standard output holds only the reports, and the summary goes to errors."""

    def __init__(self, options: Options, total: int | None = None, as_json: bool = False) -> None:
        super().__init__()
        self._summary, self._as_json = Summary(options), as_json
        self._total, self._seen = total, 0
        self._started = time.perf_counter()

    @property
    def exit_status(self) -> int:
        return int(bool(self._summary.counts["failed"] or self._summary.counts["cancelled"]))

    def expect(self, total: int | None) -> None:
        """Show a bar that `add` moves, if there is more than one image to wait for."""
        self._total = total
        if total and total > 1 and self.is_terminal:
            self.stage("Compressing", self._seen, total)

    def add(self, report: Report) -> None:
        self._summary.add(report)
        self._seen += 1
        if self._as_json:
            print(json.dumps(report.to_dict(), allow_nan=False), flush=True)
        # On a terminal the bar stands for the lines, but must not hide what was left out.
        not_an_image = report.error is not None and report.error.code == NotAnImageError.code
        if report.status == "failed" or (not_an_image and sys.stdout.isatty()):
            self.note(describe(report))
        elif not self._as_json:
            self.line(describe(report))
        self.expect(self._total)

    def __exit__(self, *failure: object) -> None:
        super().__exit__(*failure)
        if self._seen or not any(failure):
            for line in self._summary.lines(time.perf_counter() - self._started):
                print(printable(line), file=sys.stderr if self._as_json else sys.stdout)
