// The sortable table of results. Only one page of rows is ever in the document.

import { FIGURES, PSNR } from "./columns.js";
import { button, html, refill } from "./dom.js";
import { count, shape } from "./format.js";

const PAGE = 50;
const NAME = { label: "Image" };
const naturalOrder = new Intl.Collator("en", { numeric: true });
const isOk = (row) => row.status === "ok";

export class Table {
  #rows = [];
  #shown = [];
  #page = 0;
  #column = null;
  #direction = 1;
  #elements = new WeakMap();
  #head = html("tr");
  #body = html("tbody");
  #pager = html("nav", { class: "pager", "aria-label": "Pages of results" });
  #search = html("input", {
    type: "search",
    placeholder: "Filter by name",
    "aria-label": "Filter by name",
    oninput: () => this.#restart(),
  });
  #problems = button("Problems only", () => this.#toggleProblems(), { "aria-pressed": "false" });
  #worst = button("Worst first", () => this.#sortBy(this.#worstFirst ? null : PSNR, 1));

  constructor(source, onOpen) {
    Object.assign(this, { source, onOpen });
    this.element = html(
      "section",
      { class: "card results", "aria-label": "Results" },
      html("div", { class: "toolbar" }, this.#search, this.#worst, this.#problems),
      html("table", {}, html("thead", {}, this.#head), this.#body),
      this.#pager,
    );
  }

  get #worstFirst() {
    return this.#column === PSNR && this.#direction === 1;
  }

  show(rows) {
    this.#rows = rows;
    const text = this.#search.value.toLowerCase();
    const problemsOnly = this.#problems.ariaPressed === "true";
    const wanted = (row) => row.name.toLowerCase().includes(text) && !(problemsOnly && isOk(row));
    this.#shown = rows.filter(wanted).sort((a, b) => this.#compare(a, b) || a.n - b.n);
    this.#turnTo(this.#page);
  }

  #compare(a, b) {
    const column = this.#column;
    if (!column) return 0;
    if (column === NAME) return this.#direction * naturalOrder.compare(a.name, b.name);
    // Rows without figures go last in both directions.
    if (!isOk(a) || !isOk(b)) return isOk(b) - isOk(a);
    return this.#direction * (column.value(a) - column.value(b));
  }

  #restart() {
    this.#page = 0;
    this.show(this.#rows);
  }

  #toggleProblems() {
    this.#problems.ariaPressed = String(this.#problems.ariaPressed !== "true");
    this.#restart();
  }

  #sortBy(column, direction) {
    [this.#column, this.#direction] = [column, direction];
    this.#restart();
  }

  #turnTo(page) {
    const total = this.#shown.length;
    const last = Math.max(0, Math.ceil(total / PAGE) - 1);
    this.#page = Math.max(0, Math.min(page, last));
    const start = this.#page * PAGE;
    const rows = this.#shown.slice(start, start + PAGE);
    const turn = (label, to) =>
      last > 0 &&
      button(label, () => this.#turnTo(to), {
        "data-focus": label,
        "aria-disabled": String(to < 0 || to > last),
      });
    const place = total
      ? `${count(start + 1)}–${count(start + rows.length)} of ${count(total)}`
      : "Nothing matches.";
    this.#worst.ariaPressed = String(this.#worstFirst);
    refill(
      this.#head,
      [NAME, ...FIGURES].map((column) => this.#heading(column)),
    );
    refill(
      this.#pager,
      html("span", { class: "muted" }, place),
      turn("Previous", this.#page - 1),
      turn("Next", this.#page + 1),
    );
    // Leaving an unchanged page alone keeps a click or a selection alive while a job runs.
    const elements = rows.map((row) => this.#elementOf(row));
    const present = this.#body.children;
    if (
      elements.length !== present.length ||
      elements.some((element, i) => element !== present[i])
    ) {
      refill(this.#body, elements);
    }
  }

  #heading(column) {
    const active = column === this.#column;
    const sort = active && (this.#direction > 0 ? "ascending" : "descending");
    return html(
      "th",
      { scope: "col", class: column.optional && "optional", "aria-sort": sort },
      button(column.label, () => this.#sortBy(column, active ? -this.#direction : 1), {
        "data-focus": column.label,
      }),
    );
  }

  #elementOf(row) {
    if (!this.#elements.has(row))
      this.#elements.set(row, isOk(row) ? this.#resultRow(row) : problemRow(row));
    return this.#elements.get(row);
  }

  #resultRow(row) {
    const picture = html("img", {
      alt: "",
      class: "thumbnail",
      loading: "lazy",
      src: this.source.thumbnail(row),
    });
    const name = button(pathOf(row), () => {}, { class: "name", "data-focus": row.n });
    const detail = html("small", { class: "muted" }, `${shape(row)} · ${row.method}`);
    return html(
      "tr",
      { class: "result", onclick: () => this.onOpen(row, this.#shown.filter(isOk)) },
      html("td", {}, html("div", { class: "image" }, picture, html("div", {}, name, detail))),
      FIGURES.map((column) =>
        html("td", { class: column.optional && "optional" }, column.cell(row)),
      ),
    );
  }
}

/** A long path wraps after its slashes. */
function pathOf(row) {
  return html(
    "bdi",
    {},
    row.name.split(/(?<=\/)/).map((part, index) => [index > 0 && html("wbr"), part]),
  );
}

function problemRow(row) {
  const mark = html(
    "span",
    { class: `thumbnail ${row.status}`, "aria-hidden": "true" },
    row.status === "failed" ? "!" : "–",
  );
  const name = html(
    "span",
    { class: "name" },
    pathOf(row),
    " ",
    html("span", { class: `badge ${row.status}` }, row.status),
  );
  const reason = html("small", { class: "muted" }, row.error?.message);
  return html(
    "tr",
    {},
    html(
      "td",
      { colspan: FIGURES.length + 1 },
      html("div", { class: "image" }, mark, html("div", {}, name, reason)),
    ),
  );
}
