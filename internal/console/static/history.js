// The user's statements, kept in this browser.
import { server } from "./api.js";
import { dialog, fill, h } from "./dom.js";
import { recall, remember } from "./storage.js";

const maxEntries = 200, maxChars = 10_000;
const key = () => `history.${server.user}`;

export function addToHistory(sql) {
  if (sql.length <= maxChars) remember(key(), [{ sql, at: Date.now() }, ...recall(key(), []).filter((entry) => entry.sql !== sql)].slice(0, maxEntries));
}

export function showHistory(onPick) {
  const list = h("div", { class: "history" });
  const search = h("input", { type: "search", placeholder: "Search", "aria-label": "Search the history", autofocus: true, oninput: draw });
  const box = dialog("History", h("button", { class: "quiet", onclick: () => (remember(key(), null), draw()) }, "Clear"), search, list);
  function draw() {
    const entries = recall(key(), []).filter(({ sql }) => sql.toLowerCase().includes(search.value.toLowerCase()));
    fill(list, entries.map(({ sql, at }) => h("button", { onclick: () => (box.close(), onPick(sql)) },
      h("code", null, sql), h("small", { class: "muted" }, new Date(at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })))),
    !entries.length && h("div", { class: "empty" }, search.value ? "Nothing matches." : "What you run is kept here."));
  }
  draw();
}
