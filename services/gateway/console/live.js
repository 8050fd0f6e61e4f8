// Starts, steers and ends a live session.

import { call, detectorNames, upload } from "./api.js";
import { openCamera } from "./camera.js";
import * as dashboard from "./dashboard.js";
import { $, fill, make, say } from "./dom.js";
import { applies, offerCodecs } from "./forms.js";

const form = $("live-form");
const fields = form.elements;
const CONTROLS = ["snr_db", "willie_snr_db", "design_snr_db", "capacity_ratio", "covert"];
let schemes;
let session = null;
let work = Promise.resolve();
let pending = null;

/** Steps run one after another, so that quick clicks cannot leave two sessions running. */
function inTurn(step) {
  work = work.then(step).catch((error) => say($("live-error"), error.message));
}

function control(name) {
  const input = fields[name];
  if (input.type === "checkbox") return input.checked;
  return input.disabled || input.value === "" ? null : Number(input.value);
}

function showForm() {
  const scheme = schemes[fields.scheme.value];
  for (const slider of form.querySelectorAll("[type=range]")) {
    const unit = slider.name.endsWith("_db") ? " dB" : "";
    slider.previousElementSibling.textContent = slider.value.replace("-", "−") + unit;
  }
  offerCodecs(form, scheme);
  applies(fields.design_snr_db, scheme.dithers);
  applies(fields.secret_source, scheme.hides_files);
  applies(fields.cover, fields.cover_source.value === "file");
  applies(fields.secret, scheme.hides_files && fields.secret_source.value === "file");
  say($("assumes"), scheme.assumes && `${fields.scheme.value}: ${scheme.assumes}`);
  $("alice-secret").hidden = $("quality-key").hidden = !scheme.hides_files;
  $("no-truth").hidden = scheme.hides_files;
  say($("secret-name"), scheme.hides_files ? "Secret" : "Depth");
  for (const name of document.querySelectorAll(".public-name")) say(name, scheme.hides_files ? "Cover" : "Classes");
}

async function offerDetectors() {
  fill(fields.detector, await detectorNames(fields.scheme.value));
}

/** A session that this tab runs is replaced, but only once the form is complete. */
async function start() {
  say($("live-error"), "");
  const sent = ["scheme", "codec", "channel", "detector"].map((name) => [name, fields[name].value]);
  sent.push(...CONTROLS.map((name) => [name, control(name) ?? ""]));
  for (const role of ["cover", "secret"]) {
    const source = fields[`${role}_source`];
    if (source.disabled || source.value === "sample") continue;
    if (source.value === "file" && !fields[role].files.length) throw new Error(`Choose the ${role} file.`);
    sent.push(source.value === "camera" ? ["push", role] : [role, fields[role].files[0]]);
  }
  await stop();
  const camera = sent.some(([name]) => name === "push") ? await openCamera() : null;
  try {
    say($("toggle"), "Starting…");
    const { id } = await upload("/v1/sessions", sent);
    const view = await call("GET", `/v1/sessions/${id}`);
    watch(view, { camera, own: true });
    history.replaceState(null, "", `#session=${id}`); // So that a reload returns to it.
    camera?.feed(view, (error) => fail(id, error.message));
  } catch (error) {
    camera?.close();
    say($("toggle"), "Start");
    throw error;
  }
}

function watch(view, rest) {
  const path = `/v1/sessions/${view.id}`;
  const source = new EventSource(`${location.origin}${path}/events?pictures=true`);
  source.onmessage = (message) => dashboard.showEvent(JSON.parse(message.data));
  source.addEventListener("end", (message) => fail(view.id, JSON.parse(message.data).error));
  const refresh = async () => {
    try {
      const latest = await call("GET", path);
      if (latest.status !== "running") fail(view.id, latest.error ?? "The session has ended.");
      else if (session?.id === view.id) dashboard.showRecord(latest);
    } catch (error) {
      fail(view.id, error.status === 404 ? "The session has ended." : error.message);
    }
  };
  session = { id: view.id, path, source, timer: setInterval(refresh, 1000), ...rest };
  dashboard.begin(view);
  say($("toggle"), "Stop");
}

function fail(id, message) {
  inTurn(async () => {
    if (session?.id !== id) return;
    leave();
    throw new Error(message);
  });
}

/** Stops watching. The session runs on for as long as anyone else attends it. */
function leave() {
  if (!session) return;
  const { source, timer, camera } = session;
  session = null;
  source.close();
  camera?.close();
  clearInterval(timer);
  dashboard.end();
  say($("toggle"), "Start");
}

async function stop() {
  const path = session?.path;
  leave();
  if (location.hash.startsWith("#session=")) history.replaceState(null, "", "#live");
  if (path) await call("DELETE", path).catch(() => {}); // One that is not ended here ends by itself.
}

/** A slider moves many times a second. Only its latest value is sent. */
function steer(name) {
  if (!pending) {
    inTurn(async () => {
      const changes = pending;
      pending = null;
      if (!session) return;
      await call("PATCH", session.path, changes);
      say($("live-error"), "");
    });
  }
  pending = { ...pending, [name]: control(name) };
}

/** Watches a session that something else has started. */
export function join(id) {
  inTurn(async () => {
    if (session?.id === id) return;
    const view = await call("GET", `/v1/sessions/${encodeURIComponent(id)}`);
    leave();
    showSettings(view.settings);
    watch(view, { own: false, settings: view.settings });
  });
}

function showSettings(settings, names = ["scheme", "channel", "snr_db", "willie_snr_db", "capacity_ratio", "covert"]) {
  for (const name of names) fields[name][name === "covert" ? "checked" : "value"] = settings[name];
  showForm();
}

/** Another scheme, codec or source needs a new session, which a tab that only watches may not force. */
function restart() {
  if (!session) return;
  if (session.own) return start();
  showSettings(session.settings, ["scheme", "channel"]);
  throw new Error("This session was started elsewhere, and runs on. Stop ends it for everyone.");
}

export function setUp(options) {
  schemes = options.schemes;
  Object.keys(schemes).forEach((value, index) => {
    const radio = make("input", { type: "radio", name: "scheme", value, checked: !index, className: "unseen" });
    $("live-schemes").append(make("label", {}, radio, value));
  });
  fill(fields.channel, options.channels);
  showForm();
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const stopping = Boolean(session); // As the button read when it was pressed.
    inTurn(() => (stopping ? stop() : session || start()));
  });
  // Neither Enter in a field nor the second click of a double one presses Stop.
  form.addEventListener("keydown", (event) => {
    if (session && event.key === "Enter" && event.target.matches("input:not([type=file])")) event.preventDefault();
  });
  $("toggle").addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
  form.addEventListener("input", ({ target }) => {
    showForm();
    if (CONTROLS.includes(target.name)) return steer(target.name);
    if (target.name === "scheme" && session?.own !== false) inTurn(offerDetectors);
    inTurn(restart);
  });
  addEventListener("resize", dashboard.draw);
}

export function show() {
  dashboard.draw();
  inTurn(offerDetectors);
}
