// Shows a live session: its pictures, its charts, and how Willie is doing.

import { drawQuality, drawRoc, drawScores, SPAN } from "./charts.js";
import { $, decibels, percent, say } from "./dom.js";
import { Player } from "./player.js";

const player = new Player();
let events = [];
let detection = {};

export function begin(view) {
  [events, detection] = [[], {}];
  for (const id of ["cover-db", "secret-db"]) say($(id), "");
  player.start(view.settings.fps, view.frames_per_chunk, caption);
  showRecord(view);
}

export function end() {
  player.stop();
  for (const id of ["hiding-now", "alarm", "pace"]) say($(id), "");
}

export function showEvent(event) {
  player.add(event);
  events = [...events.filter((old) => old.chunk > event.chunk - SPAN), { ...event, pictures: null }];
  const recent = events.slice(-25);
  const lost = recent.filter((each) => each.dropped.length).length;
  const usual = `Chunk ${event.chunk}: ${event.codec} at ${decibels(event.snr_db)}, ${event.delay_s.toFixed(2)} s after capture`;
  const trouble = lost && `The machine cannot keep up: ${lost} of the last ${recent.length} chunks were dropped.`;
  say($("pace"), event.remark ?? (trouble || usual));
  $("pace").className = lost || event.remark ? "error" : "quiet";
  draw();
}

export function showRecord(view) {
  detection = view.detection;
  const objection = events.findLast((event) => event.willie_score != null)?.objection;
  const [words, mood] = objection ? [`Willie's detector is invalid here. ${objection}`, ""] : judge();
  say($("verdict"), words);
  $("verdict").className = mood;
  const { detection_rate: caught, false_alarm_rate: wrong, auc } = detection;
  say($("rates"), `Detects ${percent(caught)}, false alarms ${percent(wrong)}`);
  say($("auc"), auc == null ? "" : `AUC ${auc.toFixed(2)}`);
  draw();
}

export function draw() {
  if (!$("roc-chart").clientWidth) return;
  drawQuality($("quality-chart"), events);
  drawScores($("score-chart"), events);
  drawRoc($("roc-chart"), detection.roc);
}

function judge() {
  const { chunks, hidden_chunks: hidden, auc, detection_rate: caught, false_alarm_rate: wrong } = detection;
  if (chunks >= 20 && !hidden) return [`Nothing is hidden. False alarms: ${percent(wrong)}`, ""];
  if (chunks >= 20 && hidden === chunks) return [`Every chunk hides. Alarms: ${percent(caught)}`, ""];
  if (Math.min(hidden, chunks - hidden) < 8) return ["Willie is listening…", ""];
  // The spread of an AUC when the scores say nothing (Mann and Whitney).
  const chance = Math.sqrt((chunks + 1) / (12 * hidden * (chunks - hidden)));
  if (auc - 0.5 < 3 * chance) return ["Willie does no better than guessing", "blind"];
  return [auc > 0.9 ? "Willie catches the hidden chunks" : "Willie does better than guessing", "caught"];
}

function caption(event) {
  say($("hiding-now"), event.hidden ? "hiding" : "");
  say($("alarm"), event.willie_score > 0 && !event.objection ? "alarm" : "");
  if (event.cover_psnr_db != null) say($("cover-db"), decibels(event.cover_psnr_db));
  if (event.secret_psnr_db != null) say($("secret-db"), event.found ? decibels(event.secret_psnr_db) : "lost");
  else if (!event.covert || event.remark) say($("secret-db"), "");
}
