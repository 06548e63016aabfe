// The headline figures of a run.

import { html } from "./dom.js";
import { bytes, count, percent, psnr } from "./format.js";

/** Bytes saved on one image. A result larger than its source saves nothing. */
const saved = (row) => Math.max(0, (row.source_bytes ?? 0) - row.compressed_bytes);

export function summaryTiles(rows) {
  const done = rows.filter((row) => row.status === "ok");
  const total = (figure) => done.reduce((sum, row) => sum + figure(row), 0);
  const before = total((row) => row.source_bytes ?? 0);
  const larger = total((row) => row.smaller_than_source === false);
  const worst = done.reduce((a, b) => ((b.psnr ?? Infinity) < (a.psnr ?? Infinity) ? b : a), done[0]);
  const others = ["failed", "skipped", "cancelled"]
    .map((status) => [rows.filter((row) => row.status === status).length, status])
    .filter(([amount]) => amount)
    .map(([amount, status]) => `${count(amount)} ${status}`);
  return [
    tile("Compressed", count(done.length), others.join(", ") || "none failed"),
    worst && [
      tile("Size", bytes(total((row) => row.compressed_bytes)), `from ${bytes(before)}`),
      tile("Saved", percent(total(saved) / (before || 1)), larger ? `${count(larger)} not smaller` : bytes(total(saved))),
      tile("Lowest PSNR", psnr(worst), worst.psnr == null ? "nothing was lost" : worst.name),
    ],
  ];
}

function tile(label, figure, detail) {
  return html("div", { class: "card" }, html("dt", {}, label), html("dd", {}, figure), html("dd", { class: "muted clipped" }, detail));
}
