// What a job's record says about its progress.

import { html } from "./dom.js";

const LABELS = { open: "uploading" };

export const isActive = (job) => !["done", "cancelled"].includes(job.state);

export const finishedCount = (job) => job.succeeded + job.failed + job.skipped + job.cancelled;

export const titleOf = (job) => job.name || "New job";

export const stateBadge = (job) => html("span", { class: `badge ${job.state}` }, LABELS[job.state] ?? job.state);
