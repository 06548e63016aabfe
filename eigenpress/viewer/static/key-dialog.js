// Entering an API key. It is kept for this tab only.

import { apiKey, useKey } from "./api.js";
import { say } from "./dom.js";

const UNKNOWN = "The service does not know that key.";

export function setUpKeyDialog(onChange) {
  const dialog = document.getElementById("key-dialog");
  const form = dialog.querySelector("form");
  const notice = form.querySelector(".notice");

  function open(message) {
    if (dialog.open) return;
    say(notice, message);
    form.reset();
    dialog.showModal();
  }

  document.getElementById("key-button").addEventListener("click", () => open(null));
  form.elements.close.addEventListener("click", () => dialog.close());
  addEventListener("key-needed", () => open(apiKey() ? UNKNOWN : "This service needs a key."));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    try {
      await useKey(form.elements.key.value.trim());
    } catch (error) {
      return say(notice, error.status === 401 ? UNKNOWN : error.message);
    }
    dialog.close();
    onChange();
  });
}
