// Past transmissions: their state, their outputs, and deleting them.

import { call } from "./api.js";
import { $, decibels, make, say } from "./dom.js";

const PAGE = 10;
const rows = new Map();
let offset = 0;
let timer;

function summary(view) {
  const { metrics, bob, willie, hidden_chunks: hidden } = view;
  const parts = [`${hidden.length} of ${metrics.chunks} chunks hide`];
  if (metrics.cover_psnr_db != null) parts.push(`cover ${decibels(metrics.cover_psnr_db)}`);
  if (metrics.secret_psnr_db != null) parts.push(`secret ${decibels(metrics.secret_psnr_db)}`);
  if (hidden.length) parts.push(`Bob's delivery: ${bob.status}${bob.trimmed ? ", trimmed" : ""}`);
  parts.push(`Willie's verdict: ${willie.verdict}`);
  return `${parts.join(" · ")}. ${willie.objection ?? ""}`;
}

function output(path, name, formats) {
  const src = `${path}/outputs/${name}`;
  const title = name.replace(/^(alice|bob|willie)_/, "$1's ").replaceAll("_", " ").replace(/^./, (c) => c.toUpperCase());
  const links = formats.map((format) =>
    make("a", { href: `${src}?format=${format}`, download: "", ariaLabel: `Download ${title} as ${format}` }, format));
  const shown = [];
  if (formats[0] === "mp4") {
    shown.push(make("video", { src, controls: true, autoplay: true, loop: true, muted: true, ariaLabel: title }));
  }
  if (formats[0] === "png") shown.push(make("img", { src, alt: title }));
  return make("figure", {}, ...shown, make("figcaption", {}, title, ...links));
}

function makeRow({ id, files, settings, created }) {
  const path = `/v1/transmissions/${id}`;
  const title = [files.cover ?? id, files.secret ?? files.payload].filter(Boolean).join(", hiding ");
  const about = `${settings.scheme}, ${settings.codec}, ${settings.channel} at ${decibels(settings.snr_db)}`;
  const state = make("p");
  const bar = make("progress", { ariaLabel: "Progress" });
  const outputs = make("div", { className: "outputs", hidden: true });
  const play = make("button", { ariaExpanded: "false" }, "Play");
  const erase = make("button", {}, "Delete");
  let latest;

  play.onclick = () => {
    const opening = outputs.hidden;
    outputs.hidden = !opening;
    outputs.replaceChildren(...Object.entries(opening ? latest.outputs : {}).map((each) => output(path, ...each)));
    Object.assign(play, { textContent: opening ? "Close" : "Play", ariaExpanded: String(opening) });
  };
  erase.onclick = async () => {
    if (!confirm(`Erase ${title}, with its outputs?`)) return;
    await call("DELETE", path).then(refresh, (error) => say($("history-error"), error.message));
  };
  const heading = make("p", {}, make("b", {}, title), " ", make("span", { className: "quiet" }, `${about}, ${new Date(created).toLocaleString()}`));
  const element = make("li", {}, make("div", { className: "row" }, make("div", { className: "about" }, heading, state), bar, play, erase), outputs);

  function update(view) {
    latest = view;
    const done = view.status === "done";
    Object.assign(bar, { value: view.progress, hidden: !["queued", "running"].includes(view.status) });
    play.hidden = !done;
    state.className = view.error ? "error" : "";
    say(state, done ? summary(view) : view.error ?? view.status);
  }
  return { element, update };
}

export async function refresh() {
  let busy = false;
  try {
    const { items, total } = await call("GET", `/v1/transmissions?limit=${PAGE}&offset=${offset}`);
    if (!items.length && offset) return turn(-1);
    for (const [id, row] of rows) {
      if (!items.some((view) => view.id === id) && rows.delete(id)) row.element.remove();
    }
    items.forEach((view, index) => {
      if (!rows.has(view.id)) {
        rows.set(view.id, makeRow(view));
        $("history").insertBefore(rows.get(view.id).element, $("history").children[index] ?? null);
      }
      rows.get(view.id).update(view);
    });
    busy = items.some((view) => ["queued", "running"].includes(view.status));
    $("no-history").hidden = total > 0;
    $("newer").hidden = !offset;
    $("older").hidden = offset + PAGE >= total;
    say($("history-error"), "");
  } catch (error) {
    say($("history-error"), error.message);
  }
  clearTimeout(timer);
  if (!$("files-view").hidden) timer = setTimeout(refresh, busy ? 400 : 3000);
}

export function turn(pages) {
  offset = Math.max(0, offset + pages * PAGE);
  return refresh();
}

$("newer").onclick = () => turn(-1);
$("older").onclick = () => turn(1);
