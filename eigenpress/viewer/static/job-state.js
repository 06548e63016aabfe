// What a job's record says about its progress.

import { html } from "./dom.js";

const LABELS = { open: "uploading" };

export const isActive = (job) => !["done", "cancelled"].includes(job.state);

export const finishedCount = (job) => job.total - job.pending;

/** A job is named for its first file, or for that file's folder. */
export function titleOf({ name, total }) {
  return total > 1 && /\.\w{2,4}$/.test(name) ? `${name} and others` : name || "New job";
}

export const stateBadge = (job) =>
  html("span", { class: `badge ${job.state}` }, LABELS[job.state] ?? job.state);
