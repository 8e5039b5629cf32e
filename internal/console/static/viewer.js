// One cell, whole.
import { blobsOf, player, textOf } from "./blobs.js";
import { dialog, h, icon } from "./dom.js";
import { copyText } from "./export.js";
import { count, plural } from "./format.js";

const maxShown = 1 << 20, maxPlayers = 24;

/** Indents JSON without parsing it, which would round its numbers. */
function indent(json) {
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.max(0, depth))}`;
  return json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|\[\]|\{\}|[[\]{},:]/g, (token) => {
    if (token === "[" || token === "{") return depth++, token + newLine();
    if (token === "]" || token === "}") return depth--, newLine() + token;
    return token === "," ? token + newLine() : token === ":" ? ": " : token;
  });
}

export function viewCell(column, cell, rowNumber) {
  const blobs = blobsOf(cell), text = cell === null || blobs[0] === cell ? null : textOf(cell);
  const shown = text?.slice(0, maxShown);
  dialog(column.name, text !== null && h("button", { class: "quiet", onclick: () => copyText(text, "the value") }, icon("copy"), "Copy"),
    h("div", { class: "muted" }, `Row ${count(rowNumber)} · ${column.type}`),
    cell === null && h("div", { class: "value null" }, "NULL"),
    text === "" && h("div", { class: "value null" }, "An empty string"),
    text ? h("pre", { class: "value", tabindex: 0 }, column.kind === "nested" ? indent(shown) : shown) : null,
    shown !== text && text && h("div", { class: "muted" }, "This is the value's start. Copy takes all of it."),
    blobs.slice(0, maxPlayers).map((blob) => player(blob, `${column.name}-${rowNumber}`)),
    blobs.length > maxPlayers && h("div", { class: "muted" }, `${plural(blobs.length - maxPlayers, "more blob")}; unnest the column to see them.`));
}
