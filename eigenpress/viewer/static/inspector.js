// The dialog for one image: comparison, plots, figures and downloads.

import { Comparison } from "./comparison.js";
import { button, downloadLink, html, say, setChildren } from "./dom.js";
import { bytes, count, fixed, number, percent, psnr, shape } from "./format.js";
import { plots } from "./plots.js";

export class Inspector {
  #title = html("h2", { id: "inspected", class: "clipped" });
  #place = html("span", { class: "muted place" });
  #body = html("div", { class: "inspection" });
  #rows = [];
  #index = 0;
  #shown = new AbortController();

  constructor(source) {
    this.source = source;
    const step = (label, name, by) =>
      button(label, () => this.#show(this.#index + by), { "aria-label": name });
    this.element = html(
      "dialog",
      {
        class: "inspector",
        "aria-labelledby": "inspected",
        onclose: () => this.element.open || this.#shown.abort(),
      },
      html(
        "header",
        {},
        this.#title,
        this.#place,
        step("‹", "Previous image", -1),
        step("›", "Next image", 1),
        button("Close", () => this.element.close()),
      ),
      this.#body,
    );
  }

  open(row, rows) {
    this.#rows = rows;
    this.element.showModal();
    this.element.querySelector("header > :last-child").focus();
    this.#show(rows.indexOf(row));
  }

  #show(index) {
    this.#index = (index + this.#rows.length) % this.#rows.length;
    const row = this.#rows[this.#index];
    this.#shown.abort();
    const { signal } = (this.#shown = new AbortController());
    const failure = html("p", { class: "notice", role: "alert", hidden: true });
    const fail = (error) => say(failure, error.message);
    const drawn = html("div", { class: "plots" });
    const listed = html("dl", { class: "figures" });
    const downloads = this.source.downloads(row).map((link) => downloadLink(...link));
    setChildren(this.#title, html("bdi", {}, row.name));
    this.#place.textContent = `${count(this.#index + 1)} of ${count(this.#rows.length)}`;
    setChildren(
      this.#body,
      html("div", { class: "main" }, new Comparison(this.source, row, signal).element, listed),
      html("div", { class: "side" }, drawn, failure, html("div", { class: "actions" }, downloads)),
    );
    this.source.report(row, signal).then((report) => {
      setChildren(drawn, plots(report));
      setChildren(listed, figures(report));
    }, fail);
  }
}

function figures(report) {
  const rows = {
    Source: bytes(report.source_bytes),
    Result: bytes(report.compressed_bytes),
    "Bits per pixel": number(report.bits_per_pixel),
    PSNR: psnr(report),
    SSIM: fixed(report.ssim, 4),
    "RMS error": number(report.rmse),
    "Largest error": `${number(report.max_error)} of ${number(report.peak)}`,
    Pixels: `${shape(report)}, ${report.dtype}`,
    Method: report.basis ? `${report.method}, ${report.basis} basis` : report.method,
    "Energy kept": report.energy_kept != null && percent(report.energy_kept, 2),
    Time: `${number(report.seconds)} s on ${report.device}`,
    "Shares the file": report.group,
    "Metadata dropped": report.metadata_dropped.join(", "),
  };
  return Object.entries(rows).map(([label, value]) =>
    value ? html("div", {}, html("dt", {}, label), html("dd", {}, value)) : null,
  );
}
