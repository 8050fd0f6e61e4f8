// Trains a detector, and lists those that there are.

import { call } from "./api.js";
import { $, fill, make, say } from "./dom.js";
import { enableDrops, offerCodecs, showError, submit } from "./forms.js";

const form = $("train-form");
const fields = form.elements;
let schemes;

function cells(card) {
  const levels = [...new Set([card.thresholds[0].snr_db, card.thresholds.at(-1).snr_db])];
  const failed = card.controls.filter((control) => !control.passed).map((control) => control.name);
  return [
    card.name + (card.null === "plain" ? " (expects no dither)" : ""),
    card.kind,
    card.channel,
    levels.join(" to ").replaceAll("-", "−"),
    card.test?.auc.toFixed(2) ?? "invalid",
    `${card.test?.chunks ?? "–"}${card.demonstration ? " (a demonstration)" : ""}`,
    failed.length ? `failed: ${failed.join(", ")}` : "passed",
  ];
}

export async function show() {
  offerCodecs(form, schemes[fields.scheme.value]);
  try {
    const cards = (await call("GET", "/v1/willie/detectors")).filter((card) => card.scheme === fields.scheme.value);
    $("detectors").replaceChildren(...cards.map((card) => make("tr", {}, ...cells(card).map((text) => make("td", {}, text)))));
  } catch (error) {
    showError(form, error.message);
  }
}

async function follow(path) {
  const [bar, button, cancel] = [form.querySelector("progress"), form.querySelector("button"), $("cancel-training")];
  let cancelled = false;
  cancel.onclick = () => {
    cancelled = true;
    call("DELETE", path).catch((error) => showError(form, error.message));
  };
  [bar.hidden, button.disabled, cancel.hidden] = [false, true, false];
  try {
    while (!cancelled) {
      const job = await call("GET", path);
      bar.value = job.progress;
      if (job.error) throw new Error(job.error);
      if (job.result) {
        const { name, test } = job.result;
        say($("trained"), test ? `${name} is ready, with an AUC of ${test.auc.toFixed(2)}.` : `${name} failed a control: use more chunks.`);
        return show();
      }
      await new Promise((resolve) => setTimeout(resolve, 500));
    }
  } catch (error) {
    if (!cancelled) showError(form, error.message);
  } finally {
    [bar.hidden, button.disabled, cancel.hidden] = [true, false, true];
  }
}

export function setUp(options) {
  schemes = options.schemes;
  fill(fields.scheme, Object.keys(schemes));
  fill(fields.channel, options.channels);
  fill(fields.detector, options.detector_kinds);
  enableDrops(form);
  fields.scheme.addEventListener("change", show);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    say($("trained"), "");
    const id = await submit(form, "/v1/willie/train");
    if (id) follow(`/v1/willie/train/${id}`);
  });
}
