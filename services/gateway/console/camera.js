// Pushes the camera's frames into a session.

import { call } from "./api.js";
import { jpegOf, make } from "./dom.js";

const CAUSES = {
  NotAllowedError: "The browser may not use the camera: allow it for this page.",
  NotFoundError: "There is no camera: connect one, or choose another source.",
  NotReadableError: "Another program is using the camera: close it.",
};

export async function openCamera() {
  if (!navigator.mediaDevices) throw new Error("Browsers give the camera only to localhost or HTTPS.");
  const stream = await navigator.mediaDevices.getUserMedia({ video: true }).catch((error) => {
    throw new Error(CAUSES[error.name] ?? `The camera does not open: ${error.message}`);
  });
  const video = make("video", { srcObject: stream, muted: true, playsInline: true });
  await video.play();
  let timer;

  function feed({ id, settings }, onError) {
    const zoom = Math.min(settings.width / video.videoWidth, settings.height / video.videoHeight);
    const [width, height] = [video.videoWidth, video.videoHeight].map((side) => Math.round(side * zoom));
    const canvas = make("canvas", { width, height });
    const pen = canvas.getContext("2d", { willReadFrequently: true });
    let underWay = 0;
    timer = setInterval(() => {
      if (underWay > 1) return;
      underWay++;
      pen.drawImage(video, 0, 0, width, height);
      // toBlob waits for the page to be idle, which a live page seldom is.
      const image = jpegOf(canvas.toDataURL("image/jpeg", 0.92).split(",")[1]);
      const posts = settings.push.map((role) => call("POST", `/v1/sessions/${id}/frames/${role}`, image));
      Promise.all(posts).catch((error) => timer && onError(error)).finally(() => underWay--);
    }, 1000 / settings.fps);
  }

  function close() {
    timer = clearInterval(timer);
    for (const track of stream.getTracks()) track.stop();
  }

  return { feed, close };
}
