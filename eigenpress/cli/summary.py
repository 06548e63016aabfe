"""The words and figures that close a run."""

import math
from collections import Counter
from dataclasses import dataclass, field

from eigenpress.options import Options
from eigenpress.report import Report

ALREADY_DONE = "already_done"
_MOST_NAMED = 10


@dataclass
class Summary:
    """Running totals, whose memory does not grow with the number of images."""

    options: Options
    counts: Counter[str] = field(default_factory=Counter)
    dropped: Counter[str] = field(default_factory=Counter)
    worst: tuple[float, str] | None = None
    largest_error: float = 0
    failures: list[str] = field(default_factory=list)

    def add(self, report: Report) -> None:
        done_before = report.error is not None and report.error.code == ALREADY_DONE
        self.counts[ALREADY_DONE if done_before else report.status] += 1
        if report.status == "failed" and len(self.failures) < _MOST_NAMED:
            self.failures.append(report.name)
        if report.status != "ok":
            return
        self.counts["source_bytes"] += report.source_bytes or 0
        self.counts["compressed_bytes"] += report.compressed_bytes or 0
        self.counts["larger"] += report.smaller_than_source is False
        self.counts["lossless"] += self.options.target is None and report.bit_depth != 8
        self.dropped.update(report.metadata_dropped)
        self.largest_error = max(self.largest_error, report.max_error or 0)
        if report.psnr is not None:
            self.worst = min(self.worst or (math.inf, ""), (report.psnr, report.name))

    def lines(self, seconds: float) -> list[str]:
        counts = self.counts
        lines = self._results(seconds) if counts["ok"] else []
        if number := counts[ALREADY_DONE]:
            lines.append(f"Already done: {counted(number, 'image')} (--force compresses again).")
        if number := counts["skipped"]:
            lines.append(f"Skipped, as not images: {counted(number, 'file')}.")
        if number := counts["cancelled"]:
            lines.append(f"Cancelled: {counted(number, 'image')}.")
        if number := counts["failed"]:
            more = ", ..." if number > len(self.failures) else ""
            lines.append(f"{number:,} failed: {', '.join(self.failures)}{more}")
        return lines or ["No images were found."]

    def _results(self, seconds: float) -> list[str]:
        counts = self.counts
        before, after = counts["source_bytes"], counts["compressed_bytes"]
        change = f"{size(after - before)} larger"
        if after < before:
            change = f"saved {size(before - after)} ({math.floor(100 - 100 * after / before)}%)"
        images = counted(counts["ok"], "image")
        lines = [
            f"Compressed {images} in {seconds:.1f} s: {size(before)} to {size(after)}, {change}."
        ]
        if self.worst:
            psnr, name = self.worst
            off = f"no sample is off by more than {self.largest_error:g}"
            lines.append(f"Worst error: PSNR {psnr:.2f} dB in {name}; {off}.")
        else:
            lines.append(
                f"Worst error: {f'{self.largest_error:g}' if self.largest_error else 'none'}."
            )
        if number := counts["lossless"]:
            why = "not 8-bit; give a target such as --psnr to change that"
            lines.append(f"Stored losslessly by default: {counted(number, 'image')} ({why}).")
        if number := counts["larger"]:
            lines.append(f"Larger than the source, so no saving: {counted(number, 'image')}.")
        if self.dropped:
            kinds = ", ".join(f"{kind} ({number:,})" for kind, number in self.dropped.most_common())
            lines.append(f"Metadata dropped: {kinds}.")
        return lines


def describe(report: Report) -> str:
    """One line about one image."""
    if report.status != "ok":
        cause = f": {report.error.message}" if report.error else ""
        return f"{report.name}: {report.status}{cause}"
    closeness = "exact" if report.psnr is None else f"{report.psnr:.2f} dB"
    sizes = f"{size(report.source_bytes or 0)} to {size(report.compressed_bytes or 0)}"
    flag = ", larger than its source" if report.smaller_than_source is False else ""
    return f"{report.name}: {sizes}, {closeness}{flag}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size(count: int) -> str:
    for power, unit in ((12, "TB"), (9, "GB"), (6, "MB"), (3, "kB")):
        if count >= 10**power:
            return f"{count / 10**power:.1f} {unit}"
    return f"{count} B"
