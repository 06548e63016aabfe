// One job: its progress, its actions and its results, kept up to date.

import { json, request, urlOf } from "./api.js";
import { button, downloadLink, html, refill, say, setChildren } from "./dom.js";
import { count, moment, plural } from "./format.js";
import { JobImages } from "./job-images.js";
import { finishedCount, isActive, stateBadge, titleOf } from "./job-state.js";
import { Results } from "./results.js";
import { describeOptions } from "./targets.js";

const NO_WORKER =
  "No worker that can run this job is up, so it waits. Start one with: eigenpress worker";
const STARTING = "A worker is starting. The first time, it compiles its code, which takes a while.";

export class JobView {
  #closed = new AbortController();
  #heading = html("header", { class: "job-heading" });
  #bar = html("progress", { "aria-label": "Finished images", hidden: true });
  #status = html("p", { class: "notice", role: "status", hidden: true });
  #failure = html("p", { class: "notice", role: "alert", hidden: true });
  #job = null;
  #stale = false;
  #timer;
  #updates = Promise.resolve();

  constructor(element, id, onChange) {
    this.path = `jobs/${encodeURIComponent(id)}`;
    this.onChange = onChange;
    this.images = new JobImages(this.path, this.#closed.signal);
    this.results = new Results(this.images);
    setChildren(
      element,
      this.#heading,
      this.#bar,
      this.#status,
      this.#failure,
      this.results.element,
    );
    this.#update();
  }

  close() {
    this.#closed.abort();
    this.results.close();
  }

  /** Updates run one at a time, so that an old answer never replaces a newer one. */
  #update() {
    this.#updates = this.#updates.then(async () => {
      clearTimeout(this.#timer);
      if (this.#closed.signal.aborted) return;
      const seconds = await this.#poll().catch((error) => {
        say(this.#status, error.message);
        return [401, 404].includes(error.status) ? null : 3;
      });
      if (seconds) this.#timer = setTimeout(() => this.#update(), 1000 * seconds);
    });
  }

  /** Gives the seconds until the next poll, or null. */
  async #poll() {
    const before = this.#job;
    const job = (this.#job = await json(this.path, { signal: this.#closed.signal }));
    say(
      this.#status,
      isActive(job) && job.workers === job.workers_starting && (job.workers ? STARTING : NO_WORKER),
    );
    if (JSON.stringify(job) !== JSON.stringify(before)) this.#render(job);
    if (before && before.state !== job.state) this.onChange();
    // A retry, or a part that arrives out of order, changes rows that are already here.
    if (before && isActive(before) !== isActive(job)) this.#stale = true;
    if (this.#stale || this.images.rows.length !== finishedCount(job)) await this.#loadRows();
    return isActive(job) ? Math.min(0.5 + job.total / 5000, 3) : null;
  }

  async #loadRows() {
    const afresh = this.#stale;
    if (afresh) this.images.forget();
    await this.images.catchUp(() => afresh || this.results.show(this.images.rows));
    if (afresh) this.results.show(this.images.rows);
    this.#stale = false;
  }

  #render(job) {
    const finished = finishedCount(job);
    const amount = isActive(job)
      ? `${count(finished)} of ${plural(job.total, "file")}`
      : plural(job.total, "file");
    Object.assign(this.#bar, { hidden: !isActive(job), max: job.total || 1, value: finished });
    refill(
      this.#heading,
      html(
        "div",
        { class: "job-title" },
        html("h1", {}, html("bdi", { class: "clipped" }, titleOf(job)), stateBadge(job)),
        html(
          "p",
          { class: "muted" },
          `${amount} · ${describeOptions(job.options)} · ${moment(job.created)}`,
        ),
      ),
      html("div", { class: "actions" }, this.#actions(job)),
    );
  }

  #actions(job) {
    const post = (verb) => () => request(`${this.path}/${verb}`, { method: "POST" });
    return [
      isActive(job) && this.#action("Cancel", post("cancel")),
      !isActive(job) &&
        job.failed + job.cancelled > 0 &&
        this.#action(job.cancelled ? "Resume" : "Retry failed", post("retry")),
      this.#action("Delete", () => this.#delete(job), "danger"),
      finishedCount(job) > 0 && downloadLink("CSV", urlOf(`${this.path}/report.csv`)),
      job.succeeded > 0 &&
        downloadLink(".eigp only", urlOf(`${this.path}/archive?only=compressed`)),
      job.succeeded > 0 && downloadLink("Download all", urlOf(`${this.path}/archive`), "primary"),
    ];
  }

  #action(label, act, kind) {
    const run = async ({ currentTarget }) => {
      say(this.#failure, null);
      currentTarget.ariaBusy = "true";
      await act().catch((error) => say(this.#failure, error.message));
      currentTarget.ariaBusy = null;
      this.#update();
    };
    return button(label, run, { class: kind, "data-focus": label });
  }

  async #delete(job) {
    if (
      !confirm(`Delete this job, with its ${plural(job.total, "uploaded file")} and all results?`)
    )
      return;
    await request(this.path, { method: "DELETE" });
    location.hash = "";
  }
}
