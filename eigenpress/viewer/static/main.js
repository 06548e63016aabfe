// The service's page: the job in the address's fragment is the one on show.

import { apiKey, useKey } from "./api.js";
import { JobList } from "./job-list.js";
import { JobView } from "./job-view.js";
import { setUpKeyDialog } from "./key-dialog.js";
import { setUpNewJob } from "./new-job.js";

const pane = document.getElementById("job");
const jobs = new JobList();
let view = null;

function route() {
  const id = location.hash.slice(1);
  view?.close();
  view = id ? new JobView(pane, id, () => jobs.refresh()) : null;
  pane.hidden = !id;
  document.getElementById("welcome").hidden = Boolean(id);
  jobs.selected = id;
  jobs.refresh();
}

addEventListener("hashchange", () => {
  route();
  // On a phone the job is below the form and the list; by keyboard it is many tab stops away.
  if (view) pane.focus();
});
setUpKeyDialog(route);
setUpNewJob((job) => {
  location.hash = job.id;
  jobs.showNewest();
});
// A restored tab has its key, but not the cookie.
if (apiKey()) await useKey(apiKey()).catch(() => {});
route();
