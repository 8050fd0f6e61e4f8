// Chooses the view by the address's fragment, and watches the services' health.

import { call } from "./api.js";
import { $, say } from "./dom.js";
import * as files from "./files.js";
import * as live from "./live.js";
import * as willie from "./willie.js";

const VIEWS = { live, files, willie };

function route() {
  const [name, id] = location.hash.slice(1).split("=");
  const current = Object.hasOwn(VIEWS, name) ? name : "live";
  for (const view of Object.keys(VIEWS)) {
    $(`${view}-view`).hidden = view !== current;
    document.querySelector(`nav [href="#${view}"]`).ariaCurrent = view === current ? "page" : null;
  }
  if (name === "session") live.join(id);
  VIEWS[current].show();
}

async function checkHealth() {
  const trouble = await call("GET", "/healthz").then(
    () => "",
    (error) => Object.values(error.body?.services ?? [{ error: error.message }]).map((s) => s.error ?? "").join(" "),
  );
  say($("health"), trouble.trim());
  setTimeout(checkHealth, 5000);
}

// A file dropped beside its target would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
checkHealth();
const options = await call("GET", "/v1/options");
for (const view of Object.values(VIEWS)) view.setUp(options);
addEventListener("hashchange", route);
route();
