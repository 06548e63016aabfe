// The plots of one image's report.

import { chart } from "./chart.js";
import { html, svg } from "./dom.js";
import { bytes, count, number, psnr } from "./format.js";

const NEARBY_DECIBELS = 25;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const tick = (value) => (value >= 1000 && value < 1e15 ? compact.format(value) : number(value));
const numbered = (values) => values.map((value, index) => [index + 1, value]);

export function plots(report) {
  const drawn = [spectrum(report), sizeCurve(report), bandErrors(report)].filter(Boolean);
  const reason =
    report.psnr == null
      ? "This image is stored without loss, so nothing was cut."
      : "There is nothing to plot.";
  return drawn.length ? drawn : html("p", { class: "muted" }, reason);
}

function figure(title, caption, options) {
  return html(
    "figure",
    {},
    html("figcaption", {}, html("h3", {}, title), html("small", { class: "muted" }, caption)),
    chart({ label: `${title}. ${caption}`, ...options }),
  );
}

function whatIsKept({ method, channels, ranks }) {
  const rank = count(ranks[0]);
  if (method === "plane")
    return `${channels > 1 ? "The first channel" : "The image"} keeps ${rank}.`;
  if (channels > 4) return `Across the ${count(channels)} bands, ${rank} are kept.`;
  return `Each patch has its own cut. On average it keeps ${rank}.`;
}

function spectrum(report) {
  const { singular_values, ranks } = report;
  // Values at the level of rounding noise would squash the rest of a logarithmic axis.
  const points = numbered(singular_values ?? []).filter(
    ([, value]) => value > singular_values[0] * 1e-7,
  );
  if (!points.length) return null;
  const rank = ranks[0];
  const cut = rank + 0.5;
  return figure("Singular values", whatIsKept(report), {
    points,
    alsoShow: [[cut, points[0][1]]],
    across: { title: "component", format: count, whole: true },
    up: { format: tick, log: true },
    decorate: (x, y, { left, right, top, bottom }) => {
      const labelLeft = x(cut) > (left + right) / 2;
      return [
        svg("rect", { class: "kept", x: left, y: top, width: x(cut) - left, height: bottom - top }),
        svg("line", { class: "cut", x1: x(cut), x2: x(cut), y1: top, y2: bottom }),
        label(x(cut), top + 12, labelLeft, `cut at ${count(rank)}`),
      ];
    },
  });
}

function sizeCurve(report) {
  const decibels = (rmse) => 20 * Math.log10(report.peak / rmse);
  const points = (report.curve ?? [])
    .map(([size, rmse]) => [size, decibels(rmse)])
    .filter(([size, level]) => size > 0 && Math.abs(level - report.psnr) < NEARBY_DECIBELS);
  if (!points.length || report.psnr == null) return null;
  const [size, level] = [report.compressed_bytes, report.psnr];
  return figure("Size against error", "PSNR in dB, predicted for other targets.", {
    points,
    alsoShow: [[size, level]],
    across: { title: "file size", format: bytes, log: true },
    up: { format: number },
    decorate: (x, y, { left, right }) => {
      // The curve rises, so above and to the left is free, as is below and to the right.
      const labelLeft = x(size) > (left + right) / 2;
      return [
        svg("circle", { class: "chosen", cx: x(size), cy: y(level), r: 4.5 }),
        label(
          x(size),
          y(level) + (labelLeft ? -5 : 12),
          labelLeft,
          `${bytes(size)}, ${psnr(report)}`,
        ),
      ];
    },
  });
}

function bandErrors({ band_rmse, psnr }) {
  if (!band_rmse || band_rmse.length <= 4 || psnr == null) return null;
  return figure("Error of each band", "Root mean square, in the data's own units.", {
    points: numbered(band_rmse),
    alsoShow: [[1, 0]],
    across: { title: "band", format: count, whole: true },
    up: { format: tick },
  });
}

function label(x, y, toTheLeft, text) {
  return svg(
    "text",
    { class: "marked", x: x + (toTheLeft ? -8 : 8), y, "text-anchor": toTheLeft ? "end" : "start" },
    text,
  );
}
