// A small line chart in SVG.

import { svg } from "./dom.js";

const [WIDTH, HEIGHT] = [360, 240];
const [LEFT, RIGHT, TOP, BOTTOM] = [44, WIDTH - 14, 10, HEIGHT - 34];
const MOST_TICKS = 5;

/** An axis is { title, format, log, whole }. `decorate(x, y, frame)` adds marks under the line. */
export function chart({ label, points, alsoShow = [], across, up, decorate = () => null }) {
  const all = [...points, ...alsoShow];
  const x = scaleOf(
    all.map((point) => point[0]),
    across,
    LEFT,
    RIGHT,
  );
  const y = scaleOf(
    all.map((point) => point[1]),
    up,
    BOTTOM,
    TOP,
  );
  const text = (at, content) => svg("text", { "text-anchor": "middle", ...at }, content);
  return svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label },
    y.ticks.map((tick) => [
      svg("line", { class: "grid", x1: LEFT, x2: RIGHT, y1: y(tick), y2: y(tick) }),
      text({ x: LEFT - 6, y: y(tick) + 3.5, "text-anchor": "end" }, up.format(tick)),
    ]),
    x.ticks.map((tick) => [
      svg("line", { class: "axis", x1: x(tick), x2: x(tick), y1: BOTTOM, y2: BOTTOM + 4 }),
      text({ x: x(tick), y: BOTTOM + 15 }, across.format(tick)),
    ]),
    svg("line", { class: "axis", x1: LEFT, x2: RIGHT, y1: BOTTOM, y2: BOTTOM }),
    text({ x: (LEFT + RIGHT) / 2, y: HEIGHT - 3 }, across.title),
    svg("polyline", { class: "line", points: points.map(([a, b]) => `${x(a)},${y(b)}`).join(" ") }),
    points.length <= 24 &&
      points.map(([a, b]) => svg("circle", { class: "dot", cx: x(a), cy: y(b), r: 2 })),
    decorate(x, y, { left: LEFT, right: RIGHT, top: TOP, bottom: BOTTOM }),
  );
}

function scaleOf(values, { log, whole }, start, end) {
  const bend = log ? Math.log10 : (value) => value;
  let [low, high] = [Math.min(...values), Math.max(...values)].map(bend);
  const margin = (high - low) * 0.04 || 0.5;
  [low, high] = [low - margin, high + margin];
  const scale = (value) => start + ((bend(value) - low) / (high - low)) * (end - start);
  scale.ticks = log ? logTicks(low, high) : evenTicks(low, high, whole ? 1 : 0);
  return scale;
}

function evenTicks(low, high, leastStep) {
  const least = Math.max((high - low) / MOST_TICKS, leastStep);
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = decade * [1, 2, 5, 10].find((digit) => digit * decade >= least);
  const first = Math.ceil(low / step);
  return Array.from(
    { length: Math.floor(high / step) - first + 1 },
    (_, index) => (first + index) * step,
  );
}

function logTicks(low, high) {
  if (high - low > 2) return evenTicks(low, high, 1).map((power) => 10 ** power);
  if (high - low < 0.8) return evenTicks(10 ** low, 10 ** high, 0);
  const decades = [0, 1, 2].map((index) => 10 ** (Math.floor(low) + index));
  const ticks = decades.flatMap((decade) => [decade, 2 * decade, 5 * decade]);
  return ticks.filter((tick) => tick >= 10 ** low && tick <= 10 ** high);
}
