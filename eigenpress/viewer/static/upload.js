// Filling a job in parts. Every request is safe to send again.

import { json, pause } from "./api.js";

const PART_FILES = 256;
const PART_BYTES = 32 * 2 ** 20;
const TRIES = 6;

export class Upload {
  job = null;
  sent = 0;
  /** Files that are past the service's limit even alone, with its reason. */
  refused = [];
  #part = 0;
  #partFiles = PART_FILES;
  #key = crypto.getRandomValues(new BigUint64Array(2)).join("-");

  constructor(files, options) {
    Object.assign(this, { files, options });
  }

  /** After an error, calling this again goes on from the part that failed. */
  async run({ onOpen, onProgress }) {
    const send = (path, options) => persistently(() => json(path, options), onProgress);
    const body = formOf(Object.entries({ ...this.options, open: true }));
    this.job ??= await send("jobs", {
      method: "POST",
      body,
      headers: { "Idempotency-Key": this.#key },
    });
    onOpen(this.job);
    while (this.sent < this.files.length) {
      onProgress(null);
      await this.#sendPart(send);
    }
    await send(`jobs/${this.job.id}/seal`, { method: "POST" });
  }

  async #sendPart(send) {
    const part = this.#nextFiles();
    const body = formOf(part.map(({ name, file }) => ["files", file, name]));
    try {
      await send(`jobs/${this.job.id}/parts/${this.#part}`, { method: "PUT", body });
      this.#part += 1;
    } catch (error) {
      if (error.status !== 413) throw error;
      if (part.length > 1) return void (this.#partFiles = part.length >> 1);
      this.refused.push(`${part[0].name}: ${error.message}`);
      this.#partFiles = PART_FILES;
    }
    this.sent += part.length;
  }

  #nextFiles() {
    let room = PART_BYTES;
    const ahead = this.files.slice(this.sent, this.sent + this.#partFiles);
    return ahead.filter(({ file }, index) => (room -= file.size) >= 0 || index === 0);
  }
}

function formOf(fields) {
  const form = new FormData();
  for (const field of fields) form.append(...field);
  return form;
}

async function persistently(attempt, onWait) {
  for (let failures = 0; ;) {
    try {
      return await attempt();
    } catch (error) {
      // A full backlog drains by itself, so waiting for it has no limit.
      const passing = [0, 502, 503, 504, 507].includes(error.status) && ++failures < TRIES;
      if (!passing && error.status !== 429) throw error;
      onWait(`${error.message} Trying again.`);
      await pause(error.retrySeconds || 2 ** failures / 2);
    }
  }
}
