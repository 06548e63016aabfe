// The targets that a job can have, in the words that the page uses for them.

import { bytes, number } from "./format.js";

export const TARGETS = {
  default: {
    label: "Default",
    hint: "38 dB for 8-bit images. Anything deeper is stored without loss.",
  },
  psnr: {
    label: "Quality",
    unit: "dB",
    start: 38,
    hint: "The least PSNR of each image. Higher is closer, and larger.",
    describe: (value) => `at least ${value} dB`,
  },
  max_error: {
    label: "Largest error",
    unit: "levels",
    start: 2,
    hint: "No sample is off by more than this. 0 is lossless.",
    describe: (value) => (value ? `every sample within ${value}` : "lossless"),
  },
  max_bytes: {
    label: "File size",
    unit: "kB",
    start: 100,
    hint: "Each file fits in this size.",
    toOption: (kilobytes) => Math.round(kilobytes * 1000),
    describe: (value) => `at most ${bytes(value)} each`,
  },
  ratio: {
    label: "Ratio",
    unit: ": 1",
    start: 20,
    hint: "Raw pixel bytes over file bytes.",
    describe: (value) => `ratio ${number(value)} : 1`,
  },
  rank: {
    label: "Rank",
    unit: "values",
    start: 50,
    step: 1,
    hint: "Textbook truncation: keep this many singular values of each channel.",
    describe: (value) => `rank ${value}`,
  },
  energy: {
    label: "Energy",
    unit: "%",
    start: 99.9,
    hint: "The smallest rank that keeps this share of the squared singular values.",
    toOption: (share) => Number((share / 100).toPrecision(12)),
    describe: (value) => `${Number((100 * value).toPrecision(12))}% of the energy`,
  },
};

export function describeOptions(options) {
  const target = Object.keys(TARGETS).find((name) => options[name] != null);
  return [
    target ? TARGETS[target].describe(options[target]) : "default target",
    options.effort === "max" && "most effort",
    options.together && "together",
  ]
    .filter(Boolean)
    .join(", ");
}
