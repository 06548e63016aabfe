// The headline figures of a run.

import { html } from "./dom.js";
import { bytes, count, percent, psnr } from "./format.js";

export function summaryTiles(rows) {
  const done = rows.filter((row) => row.status === "ok");
  const total = (figure) => done.reduce((sum, row) => sum + figure(row), 0);
  const before = total((row) => row.source_bytes ?? 0);
  const after = total((row) => row.compressed_bytes);
  const saved = Math.max(0, before - after);
  const larger = total((row) => row.smaller_than_source === false);
  const worst = done.reduce(
    (a, b) => ((b.psnr ?? Infinity) < (a.psnr ?? Infinity) ? b : a),
    done[0],
  );
  const others = ["failed", "skipped", "cancelled"]
    .map((status) => [rows.filter((row) => row.status === status).length, status])
    .filter(([amount]) => amount)
    .map(([amount, status]) => `${count(amount)} ${status}`);
  return [
    tile("Compressed", count(done.length), others.join(", ") || "none failed"),
    worst && [
      tile("Size", bytes(after), `from ${bytes(before)}`),
      tile(
        "Saved",
        percent(saved / (before || 1)),
        larger ? `${count(larger)} not smaller` : bytes(saved),
      ),
      tile("Lowest PSNR", psnr(worst), worst.psnr == null ? "nothing was lost" : worst.name),
    ],
  ];
}

function tile(label, figure, detail) {
  return html(
    "div",
    { class: "card" },
    html("dt", {}, label),
    html("dd", {}, figure),
    html("dd", { class: "muted clipped" }, detail),
  );
}
