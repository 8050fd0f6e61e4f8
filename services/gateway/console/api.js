// The gateway's REST API. A failure is an Error with the gateway's own words.

const UNREACHABLE = "The gateway does not answer: check that it is running.";

function outcome(status, text) {
  const body = /^[[{]/.test(text) ? JSON.parse(text) : null;
  if (status >= 400) {
    const message = body?.detail ?? (text || `The gateway answered ${status}.`);
    throw Object.assign(new Error(message), { status, body });
  }
  return body;
}

export async function call(method, path, json) {
  const request = { method, keepalive: method === "DELETE" };
  if (json instanceof Blob) request.body = json;
  else if (json) {
    Object.assign(request, { body: JSON.stringify(json), headers: { "Content-Type": "application/json" } });
  }
  const response = await fetch(location.origin + path, request).catch(() => {
    throw new Error(UNREACHABLE);
  });
  return outcome(response.status, await response.text());
}

/** Posts a form, without its blank fields. fetch cannot report an upload's progress. */
export async function upload(path, fields, onProgress = () => {}) {
  const form = new FormData();
  for (const [name, value] of fields) {
    if (value instanceof File ? value.name : value !== "") form.append(name, value);
  }
  const request = new XMLHttpRequest();
  await new Promise((resolve, reject) => {
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onload = resolve;
    request.onerror = () => reject(new Error(UNREACHABLE));
    request.open("POST", location.origin + path);
    request.send(form);
  });
  return outcome(request.status, request.responseText);
}

/** The detectors that a transmission with this scheme may use. */
export async function detectorNames(scheme) {
  const cards = await call("GET", "/v1/willie/detectors");
  const usable = cards.filter((card) => card.scheme === scheme && card.null === "own");
  return [...new Set(["ensemble", ...usable.map((card) => card.name)])];
}
