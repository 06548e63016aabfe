// The caller's jobs, newest first.

import { json } from "./api.js";
import { button, html, refill } from "./dom.js";
import { moment, plural } from "./format.js";
import { isActive, stateBadge, titleOf } from "./job-state.js";

const PAGE = 12;

export class JobList {
  #element = document.getElementById("jobs");
  #cursors = [null];
  #asked = 0;
  #timer;
  selected = null;

  showNewest() {
    this.#cursors = [null];
    return this.refresh();
  }

  async refresh() {
    const asked = ++this.#asked;
    const cursor = this.#cursors.at(-1);
    const query = new URLSearchParams({ limit: PAGE, ...(cursor && { cursor }) });
    const page = await json(`jobs?${query}`).catch((error) => ({ items: [], error }));
    if (asked !== this.#asked) return;
    this.#render(page);
    clearTimeout(this.#timer);
    if (page.error?.status === 401) return;
    this.#timer = setTimeout(() => this.refresh(), page.items.some(isActive) ? 2000 : 15_000);
  }

  #render({ items, next, error }) {
    const turn = (label, cursors) =>
      button(label, () => ((this.#cursors = cursors), this.refresh()), {
        class: "quiet",
        "data-focus": label,
      });
    refill(
      this.#element,
      items.length
        ? html(
            "ul",
            {},
            items.map((job) => html("li", {}, this.#link(job))),
          )
        : html("p", { class: "muted" }, error?.message ?? "None yet."),
      this.#cursors.length > 1 && turn("Newer", this.#cursors.slice(0, -1)),
      next && turn("Older", [...this.#cursors, next]),
    );
  }

  #link(job) {
    return html(
      "a",
      {
        href: `#${job.id}`,
        "aria-current": job.id === this.selected && "page",
        "data-focus": job.id,
      },
      html("bdi", { class: "clipped" }, titleOf(job)),
      stateBadge(job),
      html("small", { class: "muted" }, `${plural(job.total, "file")} · ${moment(job.created)}`),
    );
  }
}
