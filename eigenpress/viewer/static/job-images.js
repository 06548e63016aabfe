// A job's images as the service holds them. report.js offers the same from a saved page.

import { json, pause, request, urlOf } from "./api.js";

const PAGE = 1000;

export class JobImages {
  #rows = new Map();

  constructor(jobPath, signal) {
    this.path = `${jobPath}/images`;
    this.signal = signal;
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
    for (let place = { start }; place;) {
      const query = new URLSearchParams({ brief: true, limit: PAGE, ...place });
      const page = await json(`${this.path}?${query}`, { signal: this.signal });
      for (const row of page.items) if (!this.#rows.has(row.n)) this.#rows.set(row.n, row);
      onPage();
      place = page.next && { cursor: page.next };
    }
  }

  report(row, signal) {
    return json(`${this.path}/${row.n}/report`, { signal });
  }

  thumbnail(row) {
    return row.thumbnail && urlOf(`${this.path}/${row.n}/thumbnail`);
  }

  /** The service answers 202 until a worker has made the view. */
  async view(row, frame, tile, signal) {
    const query = new URLSearchParams({ frame, ...(tile && { column: tile[0], row: tile[1] }) });
    for (;;) {
      const response = await request(`${this.path}/${row.n}/preview?${query}`, { signal });
      if (response.status !== 202) return response.json();
      await pause(0.2, signal);
    }
  }

  /** Pairs of a label and an address. */
  downloads(row) {
    return Object.entries({
      compressed: "Download .eigp",
      reconstruction: "Download reconstruction",
    })
      .filter(([kind]) => row.files[kind])
      .map(([kind, label]) => [label, urlOf(`${this.path}/${row.n}/${kind}`)]);
  }
}
