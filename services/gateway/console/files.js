// Submits files as a transmission.

import { detectorNames } from "./api.js";
import { $, fill } from "./dom.js";
import { applies, enableDrops, offerCodecs, showError, submit } from "./forms.js";
import * as history from "./history.js";

const form = $("send-form");
const fields = form.elements;
let schemes;

async function showForm() {
  const scheme = schemes[fields.scheme.value];
  offerCodecs(form, scheme);
  applies(fields.secret, scheme.hides_files, fields.secret.closest("div"));
  applies(fields.payload, scheme.dithers, fields.payload.closest("div"));
  applies(fields.trim_secret, scheme.hides_files);
  applies(fields.covert, !scheme.hides_files);
  await detectorNames(fields.scheme.value).then(
    (names) => fill(fields.detector, names),
    (error) => showError(form, error.message),
  );
}

export function setUp(options) {
  schemes = options.schemes;
  fill(fields.scheme, Object.keys(schemes), "keyed");
  fill(fields.channel, options.channels);
  enableDrops(form);
  fields.scheme.addEventListener("change", showForm);
  form.addEventListener("reset", () => setTimeout(() => (showError(form, ""), showForm())));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (!fields.cover.files.length) return showError(form, "The cover is missing: choose a video or a photo.");
    if (await submit(form, "/v1/transmissions")) history.turn(-Infinity);
  });
}

export function show() {
  showForm();
  history.refresh();
}
