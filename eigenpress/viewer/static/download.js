// Saving a file from the service.

import { apiKey, request, urlOf } from "./api.js";
import { html } from "./dom.js";

export async function download(path) {
  if (!apiKey.get()) return html("a", { href: urlOf(path), download: true }).click();
  // A link cannot carry the key, so the browser gathers the file first.
  const response = await request(path);
  const href = URL.createObjectURL(await response.blob());
  html("a", { href, download: fileName(response.headers.get("Content-Disposition") ?? "") }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function fileName(disposition) {
  const encoded = disposition.match(/filename\*=utf-8''([^;]+)/i);
  return encoded ? decodeURIComponent(encoded[1]) : (disposition.match(/filename="([^"]*)"/)?.[1] ?? "");
}
