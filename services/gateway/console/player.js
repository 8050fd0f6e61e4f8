// Plays the chunks' pictures, in step, on the canvases that name them.

import { jpegOf } from "./dom.js";

const HOLD_MS = 1200;

export class Player {
  #queue = [];
  #timer;
  #decoding = Promise.resolve();
  #screens = [...document.querySelectorAll("[data-picture]")].map((canvas) => ({ canvas, shown: 0 }));

  /** `onChunk` is called as each chunk begins to show. */
  start(fps, framesPerChunk, onChunk) {
    this.stop();
    Object.assign(this, { framesPerChunk, onChunk });
    for (const { canvas } of this.#screens) canvas.width = 0;
    this.#timer = setInterval(() => this.#step(), 1000 / fps);
  }

  stop() {
    clearInterval(this.#timer);
    this.#timer = null;
    while (this.#queue.length) this.#discard();
    for (const { canvas } of this.#screens) canvas.classList.add("stale");
  }

  add(event) {
    const timer = this.#timer;
    const decode = async ([name, text]) => [name, await createImageBitmap(jpegOf(text))];
    const decoded = Promise.all(Object.entries(event.pictures ?? {}).map(decode));
    this.#decoding = Promise.all([decoded, this.#decoding]).then(([strips]) => {
      if (timer !== this.#timer) return;
      this.#queue.push({ event, strips: Object.fromEntries(strips), frame: 0 });
      while (this.#queue.length > 2) this.#discard();
    }, console.error);
  }

  #step() {
    const [chunk, next] = this.#queue;
    if (!chunk) return;
    if (chunk.frame === 0) this.onChunk(chunk.event);
    for (const screen of this.#screens) {
      const { canvas } = screen;
      const strip = chunk.strips[canvas.dataset.picture];
      if (strip) {
        const [width, height] = [strip.width, strip.height / this.framesPerChunk];
        if (canvas.width !== width) Object.assign(canvas, { width, height });
        canvas.getContext("2d", { alpha: false }).drawImage(strip, 0, -chunk.frame * height);
        screen.shown = performance.now();
      }
      canvas.classList.toggle("stale", performance.now() - screen.shown > HOLD_MS);
    }
    // With two frames or more in hand beside a waiting chunk, it skips one to catch up.
    chunk.frame += next && chunk.frame < this.framesPerChunk - 2 ? 2 : 1;
    if (chunk.frame >= this.framesPerChunk) this.#discard();
  }

  #discard() {
    for (const strip of Object.values(this.#queue.shift().strips)) strip.close();
  }
}
