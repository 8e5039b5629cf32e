// Pieces that the chart, the plan, the table's page and the list of queries share.
import { fill, h } from "./dom.js";
import { count } from "./format.js";

export const empty = (text) => h("div", { class: "empty" }, text);

export const note = (...text) => h("p", { class: "muted remark" }, text);

export const shorten = (text, length) => (text.length > length ? `${text.slice(0, length - 1).toWellFormed()}…` : text);

/** Orders text as people expect: 9 before 10. */
export const naturally = new Intl.Collator("en", { numeric: true }).compare;

export const extent = (values) =>
  values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);

export const sum = (items, valueOf) => items.reduce((total, item) => total + Number(valueOf(item)), 0);

/** A labelled menu of [value, text] pairs. */
export function choice(label, options, chosen, onChoose) {
  const onchange = (event) => onChoose(options[event.target.selectedIndex][0]);
  return h("label", { class: "choice" }, h("span", { class: "muted" }, label),
    h("select", { "aria-label": label, onchange },
      options.map(([value, text]) => h("option", { selected: value === chosen }, shorten(text, 60)))));
}

/** Adds `step` items to `holder`, and returns the button that adds more. */
export function showInSteps(holder, items, step, render) {
  let shown = 0;
  const button = h("button", { class: "more", onclick: showMore });
  function showMore() {
    holder.append(...items.slice(shown, (shown += step)).map(render));
    fill(button, `Show more (${count(items.length - shown)} left)`).hidden = shown >= items.length;
  }
  showMore();
  return button;
}

/** A table of items. A column is [heading, content of an item's cell, class]. */
export function list(items, columns) {
  const body = h("tbody");
  const more = showInSteps(body, items, 100, (item) =>
    h("tr", null, columns.map(([, content, style]) => h("td", { class: style }, content(item)))));
  const head = h("tr", null, columns.map(([heading, , style]) => h("th", { class: style === "number" && style }, heading)));
  return [h("div", { class: "scrolls" }, h("table", { class: "list" }, h("thead", null, head), body)), more];
}

/** A box that follows the pointer over `area`, with the [name, value] pairs that `describe(event)` gives, if any. */
export function tooltip(area, describe) {
  const box = h("dl", { class: "tooltip", role: "tooltip", hidden: true });
  function follow(event) {
    const pairs = describe(event);
    if ((box.hidden = !pairs)) return;
    fill(box, pairs.map(([name, value]) => [h("dt", null, shorten(name, 40)), h("dd", null, shorten(value, 120))]));
    const place = (at, size, room) => `${Math.max(4, at + size + 18 > room ? at - size - 14 : at + 14)}px`;
    box.style.left = place(event.clientX, box.offsetWidth, innerWidth);
    box.style.top = place(event.clientY, box.offsetHeight, innerHeight);
  }
  area.addEventListener("pointermove", follow);
  area.addEventListener("pointerdown", follow);
  area.addEventListener("pointerleave", (event) => (box.hidden ||= event.pointerType !== "touch"));
  return box;
}
