// What a job's record says about its progress.

import { html } from "./dom.js";

const LABELS = { open: "uploading" };

export const isActive = (job) => !["done", "cancelled"].includes(job.state);

export const finishedCount = (job) => job.total - job.pending;

export const titleOf = (job) => job.label || `Job ${job.id.slice(-6)}`;

export const stateBadge = (job) => html("span", { class: `badge ${job.state}` }, LABELS[job.state] ?? job.state);
