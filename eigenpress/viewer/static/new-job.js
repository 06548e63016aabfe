// The form that takes files and a target, and starts a job.

import { html, say, setChildren } from "./dom.js";
import { bytes, count, plural } from "./format.js";
import { chosenFiles, droppedFiles } from "./picking.js";
import { TARGETS } from "./targets.js";
import { Upload } from "./upload.js";

const form = document.getElementById("new-job");
const fields = form.elements;
const part = (name) => form.querySelector(`.${name}`);

let files = [];
let upload = null;
let uploading = false;

export function setUpNewJob(onOpen) {
  setChildren(
    fields.target,
    Object.entries(TARGETS).map(([value, { label }]) => html("option", { value }, label)),
  );
  fields.target.addEventListener("change", showTarget);
  showTarget();
  for (const name of ["files", "folder"]) {
    part(`choose-${name}`).addEventListener("click", () => fields[name].click());
    fields[name].addEventListener("change", () => {
      stage(chosenFiles(fields[name].files));
      fields[name].value = "";
    });
  }
  acceptDrops();
  form.addEventListener("input", () => uploading || forgetUpload());
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    start(onOpen);
  });
  addEventListener("beforeunload", (event) => uploading && event.preventDefault());
}

function acceptDrops() {
  const highlight = (on) => part("drop").classList.toggle("over", on);
  addEventListener("dragleave", () => highlight(false));
  addEventListener("dragover", (event) => {
    event.preventDefault();
    highlight(true);
  });
  addEventListener("drop", (event) => {
    event.preventDefault();
    highlight(false);
    droppedFiles(event.dataTransfer).then(stage, (error) => say(part("notice"), error.message));
  });
}

function showTarget() {
  const { unit, start, step, hint } = TARGETS[fields.target.value];
  part("amount").hidden = fields.amount.disabled = !unit;
  Object.assign(fields.amount, { value: start ?? "", step: step ?? "any" });
  part("unit").textContent = unit ?? "";
  part("hint").textContent = hint;
}

function chosenOptions() {
  const name = fields.target.value;
  const { unit, toOption = (value) => value } = TARGETS[name];
  return {
    ...(unit && { [name]: toOption(fields.amount.valueAsNumber) }),
    effort: fields.effort.checked ? "max" : "normal",
    together: fields.together.checked,
    keep_metadata: fields.keep_metadata.checked,
  };
}

function stage(picked) {
  if (uploading)
    return say(part("notice"), "Wait for this upload to end, then add the files again.");
  files = picked;
  forgetUpload();
  const size = files.reduce((sum, { file }) => sum + file.size, 0);
  const label = files.length
    ? `${plural(files.length, "file")}, ${bytes(size)}`
    : "Drop images, folders or ZIPs";
  part("staged").textContent = label;
  say(part("notice"), null);
}

function forgetUpload() {
  upload = null;
  Object.assign(fields.start, { textContent: "Compress", disabled: !files.length });
}

async function start(onOpen) {
  const current = (upload ??= new Upload(files, chosenOptions()));
  const onProgress = (message) => {
    fields.start.textContent = `Sent ${count(current.sent)} of ${count(files.length)}`;
    say(part("notice"), message);
  };
  uploading = fields.start.disabled = true;
  try {
    await current.run({ onOpen, onProgress });
    uploading = false;
    stage([]);
    say(part("notice"), current.refused.map((reason) => `Not sent: ${reason}`).join("\n"));
  } catch (error) {
    uploading = false;
    // A job that was cancelled or deleted meanwhile cannot be filled any further.
    if (!current.job || [404, 409].includes(error.status)) forgetUpload();
    else Object.assign(fields.start, { textContent: "Resume the upload", disabled: false });
    say(part("notice"), error.message);
  }
}
