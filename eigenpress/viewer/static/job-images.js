// A job's images as the service holds them. report.js offers the same from a saved page.

import { json, pause, request } from "./api.js";
import { download } from "./download.js";

const PAGE = 1000;
const KEPT_THUMBNAILS = 500;

export class JobImages {
  #rows = new Map();
  #thumbnails = new Map();

  constructor(id, signal) {
    this.path = `jobs/${id}/images`;
    this.signal = signal;
    signal.addEventListener("abort", () => this.#dropThumbnails(0));
  }

  get rows() {
    return [...this.#rows.values()];
  }

  forget() {
    this.#rows.clear();
  }

  /** Fetch brief reports from the first gap on, so that a running job costs only what is new. */
  async catchUp(onPage) {
    let start = 0;
    while (this.#rows.has(start)) start += 1;
    for (let more = true; more; ) {
      const page = await json(`${this.path}?brief=true&limit=${PAGE}&start=${start}`, { signal: this.signal });
      for (const row of page.items) this.#rows.set(row.n, row);
      onPage();
      more = page.next != null && page.items.length > 0;
      if (more) start = page.items.at(-1).n + 1;
    }
  }

  report(n, signal) {
    return json(`${this.path}/${n}/report`, { signal });
  }

  thumbnail(n) {
    if (!this.#thumbnails.has(n)) {
      const blob = request(`${this.path}/${n}/thumbnail`, { signal: this.signal }).then((answer) => answer.blob());
      this.#thumbnails.set(n, blob.then(URL.createObjectURL, () => void this.#thumbnails.delete(n)));
      this.#dropThumbnails(KEPT_THUMBNAILS);
    }
    return this.#thumbnails.get(n);
  }

  #dropThumbnails(keep) {
    for (const [n, url] of this.#thumbnails) {
      if (this.#thumbnails.size <= keep) return;
      this.#thumbnails.delete(n);
      url.then(URL.revokeObjectURL);
    }
  }

  /** The service answers 202 until a worker has made the view. */
  async view(n, frame, tile, signal) {
    const query = new URLSearchParams({ frame, ...(tile && { column: tile[0], row: tile[1] }) });
    for (let wait = 0.1; ; wait = Math.min(1.5 * wait, 1)) {
      const response = await request(`${this.path}/${n}/preview?${query}`, { signal });
      if (response.status !== 202) return response.json();
      await pause(wait, signal);
    }
  }

  downloads(n) {
    return {
      "Download .eigp": () => download(`${this.path}/${n}/compressed`),
      "Download reconstruction": () => download(`${this.path}/${n}/reconstruction`),
    };
  }
}
