// The table's figures: how each is shown, and the value that it sorts by.

import { html } from "./dom.js";
import { bytes, fixed, number, percent, psnr } from "./format.js";

const shareSaved = (row) => (row.source_bytes ? 1 - row.compressed_bytes / row.source_bytes : null);

function savedCell(row) {
  if (row.smaller_than_source === false)
    return html("span", { class: "badge cancelled" }, "not smaller");
  const share = shareSaved(row);
  return [
    html("progress", { value: share ?? 0, "aria-hidden": "true", class: "optional" }),
    percent(share),
  ];
}

/** An exact image has no PSNR, and is better than any that has one. */
export const PSNR = { label: "PSNR", value: (row) => row.psnr ?? Number.MAX_VALUE, cell: psnr };

/** A phone leaves out the optional ones. */
export const FIGURES = [
  {
    label: "Source",
    value: (row) => row.source_bytes,
    cell: (row) => bytes(row.source_bytes),
    optional: true,
  },
  {
    label: "Result",
    value: (row) => row.compressed_bytes,
    cell: (row) => bytes(row.compressed_bytes),
  },
  { label: "Saved", value: shareSaved, cell: savedCell, optional: true },
  PSNR,
  { label: "SSIM", value: (row) => row.ssim, cell: (row) => fixed(row.ssim, 3), optional: true },
  {
    label: "Max error",
    value: (row) => row.max_error,
    cell: (row) => number(row.max_error),
    optional: true,
  },
];
