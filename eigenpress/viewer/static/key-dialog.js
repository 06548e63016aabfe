// Entering an API key. It is kept for this tab only.

import { apiKey } from "./api.js";
import { say } from "./dom.js";

export function setUpKeyDialog(onChange) {
  const dialog = document.getElementById("key-dialog");
  const form = dialog.querySelector("form");
  let asked = false;

  function open(message) {
    say(form.querySelector(".notice"), message);
    form.elements.key.value = "";
    dialog.showModal();
  }

  document.getElementById("key-button").addEventListener("click", () => open(null));
  form.elements.close.addEventListener("click", () => dialog.close());
  addEventListener("key-needed", () => {
    if (!asked) open(apiKey.get() ? "The service does not know that key." : "This service needs a key.");
    asked = true;
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    apiKey.set(form.elements.key.value.trim());
    asked = false;
    dialog.close();
    onChange();
  });
}
