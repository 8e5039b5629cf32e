// Makes elements. A string is always a text node: nothing here parses markup, and the page's policy
// makes the browser refuse innerHTML and its kin.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const [key, part] of Object.entries(value)) element.style.setProperty(key, part);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** h("button", {class: "primary", onclick, style: {width: "4em"}}, "text", node, [more], null) */
export const h = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children);

/** The same for SVG. */
export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replaces an element's children, leaving out null and false. */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (child != null && child !== false) fragment.append(child);
  element.replaceChildren(fragment);
  return element;
}

const icons = {
  play: "M5 3v10l8-5z",
  stop: "M4 4h8v8H4z",
  menu: "M2.500 4h11M2.500 8h11M2.500 12h11",
  chevron: "m6 4 4 4-4 4",
  close: "m4 4 8 8M12 4l-8 8",
  catalog: "M8 2 2 5l6 3 6-3zM2 8l6 3 6-3M2 11l6 3 6-3",
  database: "M3 4c0-2.600 10-2.600 10 0S3 6.600 3 4v8c0 2.600 10 2.600 10 0V4M3 8c0 2.600 10 2.600 10 0",
  table: "M2.500 3h11v10h-11zM2.500 6.500h11M6.500 6.500V13",
  view: "M1.500 8c3-5.500 10-5.500 13 0-3 5.500-10 5.500-13 0M8 6.500a1.500 1.500 0 1 0 .010 0",
  refresh: "M13 8a5 5 0 1 1-1.700-3.750L13 6M13 2.500V6H9.500",
  history: "M8 2.500a5.500 5.500 0 1 0 .010 0M8 5v3l2 1.500",
  download: "M8 2.500v8M4.500 7 8 10.500 11.500 7M3 13.500h10",
  copy: "M5.500 5.500h8v8h-8zM3.500 10.500h-1v-8h8v1",
  theme: "M8 2.500a5.500 5.500 0 1 0 .010 0M8 2.500v11M8 5.500h4.500M8 8h5.500M8 10.500h4.500",
  file: "M4 2h5l3 3v9H4zM9 2v3h3",
  sound: "M3 6.500v3M5.500 4v8M8 2.500v11M10.500 5v6M13 7v2",
  idea: "M8 2l1.500 4.500L14 8l-4.500 1.500L8 14 6.500 9.500 2 8l4.500-1.500z",
};

export const icon = (name) => svg("svg", { class: `icon ${name}-icon`, viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: icons[name] }));

export const iconButton = (name, label, onclick) =>
  h("button", { type: "button", class: "quiet square", title: label, "aria-label": label, onclick }, icon(name));

export const errorBox = (error) => h("div", { class: "error", role: "alert" }, error.message);

/** Shows a modal dialog until it is closed. */
export function dialog(title, actions, ...content) {
  const box = h("dialog", { "aria-label": title, onclose: () => box.remove(), onmousedown: (e) => e.target === box && box.close() },
    h("header", null, h("h2", null, title), actions, iconButton("close", "Close", () => box.close())),
    h("div", { class: "dialog-body" }, content));
  document.body.append(box);
  box.showModal();
  return box;
}

export function toast(text) {
  const note = h("div", { class: "toast", role: "status" }, text);
  (document.querySelector("dialog[open]") ?? document.body).append(note);
  setTimeout(() => note.remove(), 2500);
}
