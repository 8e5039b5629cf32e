// Shows blobs. One is {size, url} if it is stored, and else {size, type, base64}. The server names a type only
// for an image, a video or a sound that can hold no script, so stored HTML and SVG are just files to save.
import { fill, h, icon } from "./dom.js";
import { bytes } from "./format.js";

const maxThumbnailBytes = 16 << 20;
const loadsAtOnce = 3; // of a browser's six connections
const settleTime = 60; // ms for which a row must stay in sight

export const blobsOf = (cell) => (cell === null || typeof cell === "string" ? [] : cell.blobs ?? [cell]);

/** A cell that is not NULL, as text. */
export const textOf = (cell) => (typeof cell === "string" ? cell : cell.text ?? `BLOB of ${cell.size} bytes`);

const objectURLs = new FinalizationRegistry((url) => URL.revokeObjectURL(url));

/** Gives a blob its url and type, and returns the element that can show it, if any. */
async function resolve(blob) {
  if (!blob.url) {
    const content = Uint8Array.from(atob(blob.base64), (c) => c.charCodeAt(0));
    blob.url = URL.createObjectURL(new Blob([content], { type: blob.type || "application/octet-stream" }));
    objectURLs.register(blob, blob.url);
  } else if (blob.type === undefined) {
    const response = await fetch(blob.url, { method: "HEAD" });
    if (!response.ok) throw new Error(response.status === 404 ? "The blob is gone, or its link has expired. Run the query again." : `The blob cannot be read (HTTP ${response.status}).`);
    blob.type = response.headers.get("Content-Type").replace("application/octet-stream", "");
  }
  return { image: "img", video: "video", audio: "audio", application: "video" }[blob.type.split("/")[0]]; // the last is Ogg
}

const extension = (blob) => {
  const subtype = blob.type.split("/")[1] ?? "bin";
  return { mpeg: "mp3", wave: "wav", quicktime: "mov", "x-icon": "ico" }[subtype] ?? subtype;
};

const waiting = [];
let loading = 0;

function loadNext() {
  while (loading < loadsAtOnce && waiting.length) {
    const { element, load } = waiting.shift();
    if (!element.isConnected) continue;
    loading++;
    load().finally(() => (loading--, loadNext()));
  }
}

/** A small picture, which is fetched only if it stays in the page. */
export function thumbnail(blob) {
  const frame = h("span", { class: "thumb" }), kind = h("span", null, "BLOB");
  const element = h("span", { class: "blob" }, frame, h("span", null, kind, h("small", null, bytes(blob.size))));
  async function load() {
    try {
      const tag = await resolve(blob);
      if (tag) kind.textContent = extension(blob).toUpperCase();
      fill(frame, icon({ audio: "sound", video: "play" }[tag] ?? "file"));
      if (tag === "video" || (tag === "img" && blob.size <= maxThumbnailBytes)) {
        await new Promise((done) => {
          const show = ({ target }) => (target.videoWidth !== 0 && fill(frame, target), done());
          h(tag, { alt: "", preload: "metadata", onload: show, onloadedmetadata: show, onerror: done, onstalled: done, src: blob.url });
        });
      }
    } catch (error) {
      kind.textContent = "Unreadable";
      element.title = error.message;
    }
  }
  setTimeout(() => (waiting.push({ element, load }), loadNext()), settleTime);
  return element;
}

/** The blob at full size, or its player, and a link that saves it. */
export function player(blob, name) {
  const element = h("figure", { class: "player" });
  resolve(blob).then((tag) => {
    const onerror = ({ target }) => target.replaceWith(h("div", { class: "empty" }, "The browser cannot show this file."));
    fill(element,
      tag ? h(tag, { src: blob.url, alt: name, controls: tag !== "img", preload: "metadata", onerror }) : h("div", { class: "empty" }, "This is no image, video or sound that is safe to show."),
      h("figcaption", { class: "toolbar" }, h("span", { class: "muted spacer" }, [blob.type, bytes(blob.size)].filter(Boolean).join(" · ")),
        h("a", { class: "button", href: blob.url, download: `${name}.${extension(blob)}` }, icon("download"), "Save")));
  }, (error) => fill(element, h("div", { class: "error" }, error.message)));
  return element;
}
