// The live charts, on canvases.

export const SPAN = 150;

function plot(canvas, [left, right], [low, high], ticks, format = String) {
  const style = getComputedStyle(canvas);
  const colour = (name) => style.getPropertyValue(`--${name}`);
  const unit = parseFloat(style.fontSize);
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const x = (value) => 2.8 * unit + ((value - left) / (right - left)) * (width - 3.3 * unit);
  const y = (value) => height - 0.6 * unit - ((value - low) / (high - low)) * (height - 1.2 * unit);

  function line(points, name, thickness = 0.14, dashes = []) {
    Object.assign(pen, { strokeStyle: colour(name), lineWidth: thickness * unit, lineJoin: "round" });
    pen.setLineDash(dashes);
    pen.beginPath();
    for (const [across, up] of points) pen.lineTo(x(across), y(up));
    pen.stroke();
    pen.setLineDash([]);
  }

  function dot(across, up, name, filled) {
    Object.assign(pen, { strokeStyle: colour(name), fillStyle: colour(name), lineWidth: 0.1 * unit });
    pen.beginPath();
    pen.arc(x(across), y(up), 0.17 * unit, 0, 2 * Math.PI);
    if (filled) pen.fill();
    pen.stroke();
  }

  function band(across) {
    Object.assign(pen, { fillStyle: colour("second"), globalAlpha: 0.12 });
    pen.fillRect(x(across - 0.5), y(high), x(1) - x(0), y(low) - y(high));
    pen.globalAlpha = 1;
  }

  Object.assign(pen, { font: `${0.8 * unit}px system-ui`, textAlign: "right", textBaseline: "middle" });
  for (const tick of ticks) {
    line([[left, tick], [right, tick]], "line", 0.06);
    pen.fillStyle = colour("quiet");
    pen.fillText(format(tick).replace("-", "−"), 2.4 * unit, y(tick));
  }
  return { line, dot, band, left, right };
}

/** The latest chunks, on round ticks that take in `values`. */
function timeline(canvas, events, values) {
  const last = Math.max(SPAN, events.at(-1)?.chunk ?? 0);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const decade = 10 ** Math.floor(Math.log10((most - least) / 4));
  const step = decade * [1, 2, 5, 10].find((factor) => 4 * factor * decade >= most - least);
  const [low, high] = [Math.floor(least / step), Math.ceil(most / step)];
  const ticks = Array.from({ length: high - low + 1 }, (_, n) => +((low + n) * step).toPrecision(6));
  const chart = plot(canvas, [last - SPAN, last + 0.5], [low * step, high * step], ticks);
  for (const event of events) if (event.hidden) chart.band(event.chunk);
  return chart;
}

const series = (events, key) => events.filter((e) => e[key] != null).map((e) => [e.chunk, e[key]]);

export function drawQuality(canvas, events) {
  const [cover, secret] = ["cover_psnr_db", "secret_psnr_db"].map((key) => series(events, key));
  const chart = timeline(canvas, events, [20, 40, ...[...cover, ...secret].map((point) => point[1])]);
  chart.line(cover, "first");
  for (const point of secret) chart.dot(...point, "second", true);
}

export function drawScores(canvas, events) {
  const scored = events.filter((event) => event.willie_score != null);
  const margin = scored.length ? 1e-3 : 1;
  const chart = timeline(canvas, events, [-margin, margin, ...scored.map((e) => e.willie_score)]);
  chart.line([[chart.left, 0], [chart.right, 0]], "bad", 0.1, [6, 4]);
  for (const e of scored) chart.dot(e.chunk, e.willie_score, e.hidden ? "second" : "first", e.hidden);
}

export function drawRoc(canvas, roc) {
  const chart = plot(canvas, [0, 1], [0, 1], [0, 0.5, 1], (tick) => `${100 * tick}%`);
  chart.line([[0, 0], [1, 1]], "quiet", 0.08, [5, 5]);
  if (roc) chart.line(roc.false_alarm_rate.map((rate, n) => [rate, roc.detection_rate[n]]), "first", 0.2);
}
