// The controls around the stage, and fetching the views that it needs.

import { button, html, say, setChildren } from "./dom.js";
import { number, percent } from "./format.js";
import { Stage } from "./stage.js";

const MOST_TILES = 6;
const SETTLE_MILLISECONDS = 200;

export class Comparison {
  #stage = new Stage(() => this.#moved());
  #message = html("p", { class: "stage-message", role: "status" });
  #note = html("p", { class: "muted note", hidden: true });
  #legend = html("div", { class: "legend", hidden: true });
  #zoom = html("output", { class: "muted zoom", "aria-label": "Zoom", "aria-live": "off" });
  #frames = html("label", { class: "frames", hidden: true });
  #modes = [
    button("Before / after", () => this.#showHeat(false)),
    button("Error map", () => this.#showHeat(true)),
  ];
  #worst = button("Largest error", () => this.#stage.zoomTo(4, this.#whole.worst_place), {
    title: "Zoom to the largest error",
  });
  #tools = html(
    "fieldset",
    { class: "toolbar", disabled: true, "aria-label": "View" },
    html("div", { class: "joined" }, this.#modes),
    this.#frames,
    this.#zoom,
    html(
      "div",
      { class: "joined" },
      button("−", () => this.#stage.zoomBy(1 / 2), { "aria-label": "Zoom out" }),
      button("+", () => this.#stage.zoomBy(2), { "aria-label": "Zoom in" }),
      button("Fit", () => this.#stage.fit()),
      button("1:1", () => this.#stage.zoomTo(1), { title: "Real pixels" }),
      this.#worst,
    ),
  );
  #whole = null;
  #frame = 0;
  #askedTiles = new Set();
  #timer;

  constructor(source, row, signal) {
    this.fetchView = (frame, tile) => source.view(row, frame, tile, signal).then(withImages);
    this.source = source;
    this.#stage.element.append(this.#message, this.#legend);
    this.element = html(
      "div",
      { class: "comparison" },
      this.#tools,
      this.#stage.element,
      this.#note,
    );
    this.#showHeat(false);
    this.#showFrame(0);
  }

  async #showFrame(frame) {
    this.#frame = frame;
    say(this.#message, "Waiting for a worker to draw the preview…");
    const whole = await this.#view(frame, null);
    if (!whole) return;
    if (!this.#whole) this.#offerFrames(whole.frames);
    this.#whole = whole;
    this.#askedTiles.clear();
    this.#tools.disabled = false;
    this.#modes[1].disabled = this.#worst.disabled = !whole.before;
    const missing = !whole.before && "The input was not kept, so only the result is shown.";
    say(this.#note, [whole.note, missing].filter(Boolean).join(" "));
    setChildren(this.#legend, legend(whole));
    this.#stage.show(whole);
  }

  /** Gives null if the view failed, or if another frame was chosen meanwhile. */
  async #view(frame, tile) {
    const view = await this.fetchView(frame, tile).catch((error) => ({ error }));
    if (frame !== this.#frame) return null;
    say(this.#message, view.error?.message);
    return view.error ? null : view;
  }

  #offerFrames(frames) {
    if (frames === 1 || this.source.firstFrameOnly) return;
    const input = html("input", { type: "number", min: 1, max: frames, value: 1, required: true });
    input.addEventListener(
      "change",
      () => input.reportValidity() && this.#showFrame(input.valueAsNumber - 1),
    );
    setChildren(this.#frames, "Frame", input, `of ${frames}`).hidden = false;
  }

  #showHeat(heat) {
    this.#modes.forEach((mode, index) => (mode.ariaPressed = String(Boolean(index) === heat)));
    this.#legend.hidden = !heat;
    this.#stage.showHeat(heat);
  }

  #moved() {
    this.#zoom.textContent = percent(this.#stage.scale);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#sharpen(), SETTLE_MILLISECONDS);
  }

  /** Once a shrunken overview is being enlarged, fetch the real pixels that are in sight. */
  #sharpen() {
    const { shrink, side } = this.#whole;
    const tiles = this.#stage.tilesInSight(side);
    const enlarged = shrink > 1 && this.#stage.scale * shrink > 1.25;
    if (!enlarged || (tiles.length > MOST_TILES && this.#stage.scale < 1)) return;
    for (const tile of tiles.filter((tile) => !this.#askedTiles.has(String(tile)))) {
      this.#askedTiles.add(String(tile));
      say(this.#message, "Fetching real pixels…");
      this.#view(this.#frame, tile).then((view) =>
        view ? this.#stage.add(view) : this.#askedTiles.delete(String(tile)),
      );
    }
  }
}

async function withImages(view) {
  const images = ["before", "after", "heat"].map(async (layer) => {
    const image = view[layer] && html("img", { src: view[layer] });
    await image?.decode();
    return [layer, image];
  });
  return { ...view, ...Object.fromEntries(await Promise.all(images)) };
}

/** The colours follow the square root of the error, so the middle stands for a quarter. */
function legend({ heat_colours, largest_error }) {
  const ramp = html("div", { class: "ramp" });
  ramp.style.background = `linear-gradient(to right, ${heat_colours.map((colour) => `rgb(${colour})`)})`;
  return [ramp, [0, 1 / 4, 1].map((share) => html("span", {}, number(share * largest_error)))];
}
