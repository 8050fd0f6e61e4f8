// Building the page. Text only ever goes in as text nodes.

export const $ = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Keeps the present choice if it is still there. An empty value is shown as `blank`. */
export function fill(select, values, preferred = values[0], blank = "automatic") {
  const chosen = select.options.length && values.includes(select.value) ? select.value : preferred;
  select.replaceChildren(...values.map((v) => new Option(v || blank, v, v === preferred, v === chosen)));
  select.value = chosen;
}

export const decibels = (value) => (value == null ? "" : `${value.toFixed(1)} dB`.replace("-", "−"));
export const percent = (value) => (value == null ? "–" : `${Math.round(100 * value)}%`);

/** A plain loop, since Uint8Array.from would take a tenth of a core on live pictures. */
export function jpegOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Blob([bytes], { type: "image/jpeg" });
}
