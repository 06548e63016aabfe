// The summary, the table and the inspector, over any source of images.
//
// A source has report(row, signal), thumbnail(row), view(row, frame, tile, signal) and downloads(row).

import { html, setChildren } from "./dom.js";
import { Inspector } from "./inspector.js";
import { summaryTiles } from "./summary.js";
import { Table } from "./table.js";

export class Results {
  #summary = html("dl", { class: "summary" });

  constructor(source) {
    this.inspector = new Inspector(source);
    this.table = new Table(source, (row, rows) => this.inspector.open(row, rows));
    this.element = html(
      "div",
      { hidden: true },
      this.#summary,
      this.table.element,
      this.inspector.element,
    );
  }

  show(rows) {
    this.element.hidden = rows.length === 0;
    setChildren(this.#summary, summaryTiles(rows));
    this.table.show(rows);
  }

  close() {
    this.inspector.element.close();
  }
}
