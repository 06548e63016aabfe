// The canvas that shows before and after on either side of a divider, or the error map.

import { html } from "./dom.js";
import { listenForGestures } from "./gestures.js";

const MOST_ZOOM = 32;
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

export class Stage {
  #canvas = html("canvas", {
    tabindex: 0,
    role: "img",
    "aria-label":
      "The image. Arrow keys move it; plus and minus zoom; 0 fits; 1 shows real pixels.",
  });
  #slider = html("input", {
    type: "range",
    min: 0,
    max: 100,
    value: 50,
    "aria-label": "Share of the view that shows the original",
    oninput: () => this.#draw(),
  });
  #divider = html(
    "div",
    { class: "divider", hidden: true },
    html("span", { class: "tag" }, "Before"),
    html("span", { class: "tag" }, "After"),
    this.#slider,
  );
  /** The overview, then tiles of real pixels. */
  #views = [];
  #heat = false;
  #centre = [0, 0];
  #fitted = true;
  scale = 1;

  constructor(onMove) {
    this.onMove = onMove;
    this.element = html("div", { class: "stage" }, this.#canvas, this.#divider);
    listenForGestures(this.#canvas, this);
    new ResizeObserver(() => this.#settle()).observe(this.#canvas);
  }

  show(whole) {
    this.#views = [whole];
    this.#settle();
  }

  add(tile) {
    this.#views.push(tile);
    this.#draw();
  }

  showHeat(heat) {
    this.#heat = heat;
    this.#draw();
  }

  fit() {
    this.#fitted = true;
    this.#settle();
  }

  zoomTo(scale, centre = this.#centre) {
    [this.scale, this.#centre, this.#fitted] = [scale, centre, false];
    this.#settle();
  }

  /** `around` stays where it is. It is measured from the middle of the stage. */
  zoomBy(factor, around = [0, 0]) {
    if (!this.#views.length) return;
    const scale = clamp(this.scale * factor, Math.min(this.#fitScale, 1), MOST_ZOOM);
    this.zoomTo(
      scale,
      this.#centre.map((at, axis) => at + around[axis] * (1 / this.scale - 1 / scale)),
    );
  }

  moveBy(offset) {
    this.#centre = this.#centre.map((at, axis) => at - offset[axis] / this.scale);
    this.#settle();
  }

  /** The [column, row] of each tile of this side that shows. */
  tilesInSight(side) {
    const [columns, rows] = this.#centre.map((at, axis) => {
      const reach = this.#room[axis] / this.scale / 2;
      const [first, last] = [at - reach, at + reach].map((edge) =>
        Math.floor(clamp(edge, 0, this.#size[axis] - 1) / side),
      );
      return Array.from({ length: last - first + 1 }, (_, index) => first + index);
    });
    return rows.flatMap((row) => columns.map((column) => [column, row]));
  }

  get #room() {
    return [this.#canvas.clientWidth, this.#canvas.clientHeight];
  }

  get #size() {
    return [this.#views[0].width, this.#views[0].height];
  }

  get #fitScale() {
    return Math.min(...this.#room.map((room, axis) => room / this.#size[axis]), MOST_ZOOM);
  }

  /** Keep the image on the stage. */
  #settle() {
    if (!this.#views.length || !this.#canvas.clientWidth) return;
    if (this.#fitted) this.scale = this.#fitScale;
    this.#centre = this.#size.map((size, axis) => {
      const reach = Math.min(this.#room[axis] / this.scale, size) / 2;
      return clamp(this.#centre[axis], reach, size - reach);
    });
    const [across, down] = this.#room.map((room, axis) =>
      Math.max(0, (room - this.#size[axis] * this.scale) / 2 + 1),
    );
    this.element.style.setProperty("--margins", `${down}px ${across}px`);
    this.#draw();
    this.onMove();
  }

  #draw() {
    if (!this.#views.length) return;
    const [width, height] = this.#room.map((room) => Math.round(room * devicePixelRatio));
    const context = Object.assign(this.#canvas, { width, height }).getContext("2d");
    const divided = !this.#heat && Boolean(this.#views[0].before);
    this.#divider.hidden = !divided;
    this.#divider.style.setProperty("--split", `${this.#slider.value}%`);
    this.#drawLayer(context, this.#heat ? "heat" : "after");
    if (!divided) return;
    context.rect(0, 0, Math.round((width * this.#slider.value) / 100), height);
    context.clip();
    this.#drawLayer(context, "before");
  }

  #drawLayer(context, layer) {
    const scale = this.scale * devicePixelRatio;
    const middle = [context.canvas.width / 2, context.canvas.height / 2];
    const origin = this.#centre.map((at, axis) => Math.round(middle[axis] - at * scale));
    for (const view of this.#views) {
      const [left, top, right, bottom] = view.box.map((at, index) =>
        Math.round(origin[index % 2] + at * scale),
      );
      // Enlarged real pixels stay square: smoothing would hide the very errors that are on show.
      Object.assign(context, {
        imageSmoothingEnabled: view.shrink > 1 || scale < 2,
        imageSmoothingQuality: "high",
      });
      context.clearRect(left, top, right - left, bottom - top);
      context.drawImage(view[layer], left, top, right - left, bottom - top);
    }
  }
}
