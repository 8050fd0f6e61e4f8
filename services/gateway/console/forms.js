// What the forms share: files by drag and drop, and errors beside their cause.

import { upload } from "./api.js";
import { fill } from "./dom.js";

export function enableDrops(form) {
  for (const zone of form.querySelectorAll(".drop")) {
    const input = zone.querySelector("input");
    const label = zone.querySelector("span");
    const prompt = label.textContent;
    const show = () => {
      const names = [...input.files].map((file) => file.name);
      label.textContent = names.length > 3 ? `${names.length} files` : names.join(", ") || prompt;
      zone.classList.toggle("filled", names.length > 0);
    };
    input.addEventListener("change", show);
    form.addEventListener("reset", () => setTimeout(show));
    zone.addEventListener("dragover", () => zone.classList.add("over"));
    zone.addEventListener("dragleave", () => zone.classList.remove("over"));
    zone.addEventListener("drop", (event) => {
      zone.classList.remove("over");
      const kept = new DataTransfer();
      for (const file of [...event.dataTransfer.files].slice(0, input.multiple ? undefined : 1)) {
        kept.items.add(file);
      }
      input.files = kept.files;
      show();
    });
  }
}

/** The gateway's messages begin with what they are about. */
export function showError(form, message) {
  const subject = /^(?:The )?(\w+)/.exec(message)?.[1];
  const places = [...form.querySelectorAll("[data-for]")];
  const place = places.find((p) => p.dataset.for === subject && p.offsetParent) ?? places.at(-1);
  for (const each of places) each.textContent = each === place ? message : "";
}

/** Returns the new job's id, or null after showing why there is none. */
export async function submit(form, path) {
  const button = form.querySelector("button");
  const bar = form.querySelector("progress");
  showError(form, "");
  Object.assign(bar, { hidden: false, value: 0 });
  button.disabled = true;
  try {
    return (await upload(path, new FormData(form), (fraction) => (bar.value = fraction))).id;
  } catch (error) {
    showError(form, error.message);
    return null;
  } finally {
    bar.hidden = true;
    button.disabled = false;
  }
}

export function offerCodecs(form, scheme) {
  fill(form.elements.codec, ["", ...scheme.codecs], "", "the best");
}

/** A field that does not apply is neither shown nor sent. */
export function applies(input, yes, wrapper = input.closest("label")) {
  input.disabled = wrapper.hidden = !yes;
}
