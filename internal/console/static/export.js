// Rows as CSV, and for the clipboard.
import { textOf } from "./blobs.js";
import { h, toast } from "./dom.js";

/** NULL is nothing, and text is quoted. Text that a spreadsheet would run as a formula gets an apostrophe first. */
function field(cell, kind) {
  if (cell === null) return "";
  if (kind === "number" || kind === "boolean" || kind === "time") return cell;
  const text = textOf(cell);
  return `"${/^(\s*[=+\-@＝＋－＠]|[\t\r\n])/.test(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

export function delimited(columns, rows, separator, withHeader) {
  const lines = rows.map((row) => row.map((cell, i) => field(cell, columns[i].kind)).join(separator));
  if (withHeader) lines.unshift(columns.map((column) => field(column.name, "text")).join(separator));
  return `${lines.join("\r\n")}\r\n`;
}

/** The byte order mark makes Excel read UTF-8. */
export function downloadCSV({ columns, rows, capped }) {
  const url = URL.createObjectURL(new Blob(["\ufeff", delimited(columns, rows, ",", true)], { type: "text/csv" }));
  h("a", { href: url, download: capped ? `result-first-${rows.length}-rows.csv` : "result.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

export async function copyText(text, what) {
  try {
    await navigator.clipboard.writeText(text);
    toast(`Copied ${what}`);
  } catch {
    toast("The browser does not allow copying here");
  }
}
