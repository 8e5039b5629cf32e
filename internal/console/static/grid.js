// A result's rows. Only the rows and columns in sight are elements.
import { blobsOf, textOf, thumbnail } from "./blobs.js";
import { fill, h } from "./dom.js";
import { copyText, delimited } from "./export.js";
import { count, plural } from "./format.js";
import { viewCell } from "./viewer.js";

const headHeight = 44, charWidth = 7.6, padding = 26, minWidth = 56, sampleRows = 200, maxCellChars = 400;
const clamp = (n, low, high) => Math.max(low, Math.min(n, high));

/** Shows line breaks and the characters that would hide or reorder text. */
const visible = (text) => text.slice(0, maxCellChars).replace(/[\0-\x1f\u202a-\u202e\u2066-\u2069]/g, (c) =>
  (c === "\n" ? "↵" : c < " " ? String.fromCharCode(0x2400 + c.charCodeAt(0)) : `\\u${c.charCodeAt(0).toString(16)}`));

function cellContent(cell) {
  if (cell === null) return h("span", { class: "null" }, "NULL");
  const blobs = blobsOf(cell);
  if (!blobs.length) return h("span", null, visible(cell));
  return [blobs.slice(0, 2).map(thumbnail), blobs.length > 2 && h("small", null, `+${blobs.length - 2}`)];
}

const ruler = h("canvas").getContext("2d");

function textWidth(text, font) {
  ruler.font = font;
  return ruler.measureText(text).width;
}

function widthOf(column, i, sample, most) {
  const ownWidth = (cell) => (cell === null ? 4 : typeof cell === "string" ? cell.length : cell.blobs ? 36 : 18) * charWidth;
  const widest = sample.map((row) => row[i]).reduce((a, b) => (ownWidth(b) > ownWidth(a) ? b : a), "");
  return Math.ceil(clamp(padding + Math.max(
    ownWidth(widest), typeof widest === "string" ? textWidth(visible(widest), "12.5px monospace") : 0,
    textWidth(column.name, "600 13px system-ui"), textWidth(column.type.slice(0, 20), "10.5px system-ui"),
  ), 72, most));
}

/** Returns {element, update}. Call update when the result has gained rows. */
export function resultGrid(result) {
  const { columns, rows } = result;
  const drawn = new Map(); // by row number, which counts the rows that a follower dropped
  let widths, lefts, rowHeight, gutter, measured = -1, seenDropped = 0, seenRows = 0, frame = 0;
  let anchor = null, focus = null;

  const head = newRow("head", 0), body = h("div", { class: "grid-body", role: "rowgroup" });
  const element = h("div", {
    class: "grid", role: "grid", tabindex: 0, "aria-label": "Result", "aria-colcount": columns.length, "aria-multiselectable": "true",
    onscroll: draw, onkeydown, onmousedown, onmouseover: (e) => e.buttons === 1 && anchor && select(placeOf(e), true),
    ondblclick: (e) => placeOf(e) && open(), onclick: (e) => e.target.closest(".blob") && open(),
  }, head.element, body);

  function newRow(kind, number) {
    const label = h("div", { class: "row-number", role: "rowheader" }, kind === "head" ? "" : count(number + 1));
    return { cells: new Map(), element: h("div", { class: `grid-${kind}`, role: "row", "aria-rowindex": kind === "head" ? 1 : number + 2 }, label) };
  }

  function layOut() {
    lefts = [gutter];
    for (const width of widths) lefts.push(lefts.at(-1) + width);
    for (const [name, value] of Object.entries({ width: lefts.at(-1), gutter, row: rowHeight, head: headHeight })) element.style.setProperty(`--${name}`, `${value}px`);
  }

  function update() {
    const followsEnd = result.follows && element.scrollTop + element.clientHeight >= element.scrollHeight - 4;
    if (measured < Math.min(rows.length, sampleRows)) {
      const sample = rows.slice(0, sampleRows);
      widths = columns.map((column, i) => Math.max(widths?.[i] ?? 0, widthOf(column, i, sample, Math.max(360, 1000 / columns.length))));
      rowHeight = columns.some((c) => c.type.includes("BLOB")) || sample.some((row) => row.some((cell) => blobsOf(cell).length)) ? 60 : 28;
      measured = sample.length;
    }
    const top = element.scrollTop - (result.dropped - seenDropped) * rowHeight;
    [seenDropped, seenRows] = [result.dropped, rows.length];
    gutter = Math.max(40, count(seenDropped + seenRows).length * 7 + 20);
    layOut();
    body.style.height = `${seenRows * rowHeight}px`;
    element.setAttribute("aria-rowcount", seenDropped + seenRows + 1);
    if (result.follows) element.scrollTop = followsEnd ? element.scrollHeight : top;
    draw();
  }

  /** Keeps exactly the items from first to last in a map. */
  function keep(map, first, last, make, parent) {
    for (const [key, item] of map) if (key < first || key > last) (item.element.remove(), map.delete(key));
    for (let key = last; key >= first; key--) {
      if (!map.has(key)) parent.insertBefore(map.set(key, make(key)).get(key).element, map.get(key + 1)?.element ?? null);
    }
  }

  function draw() {
    if (seenDropped !== result.dropped) return update();
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = element;
    const left = Math.max(0, lefts.findLastIndex((x) => x <= scrollLeft));
    const right = Math.min(columns.length - 1, lefts.findLastIndex((x) => x <= scrollLeft + clientWidth) + 1);
    const first = Math.max(0, Math.floor(scrollTop / rowHeight) - 4), last = clientHeight ? Math.min(seenRows - 1, Math.ceil((scrollTop + clientHeight) / rowHeight) + 2) : -1;
    const place = (row, make) => {
      keep(row.cells, left, right, (i) => ({ element: make(i) }), row.element);
      for (const [i, { element: cell }] of row.cells) Object.assign(cell.style, { left: `${lefts[i]}px`, width: `${widths[i]}px` });
    };
    place(head, headCell);
    keep(drawn, seenDropped + first, seenDropped + last, (number) => newRow("row", number), body);
    const chosen = selection();
    for (const [number, row] of drawn) {
      const values = rows[number - seenDropped];
      row.element.style.top = `${(number - seenDropped) * rowHeight}px`;
      if (result.follows) row.element.dataset.change = values[columns.findIndex((c) => c.name === "_ROW_KIND")] ?? "";
      place(row, (i) => h("div", { class: `cell ${columns[i].kind}`, role: "gridcell", id: `cell-${number}-${i}`, "aria-colindex": i + 1 }, cellContent(values[i])));
      for (const [i, { element: cell }] of row.cells) {
        cell.ariaSelected = !!chosen && chosen.top <= number && number <= chosen.bottom && chosen.left <= i && i <= chosen.right;
        cell.classList.toggle("focus", focus?.row === number && focus.column === i);
      }
    }
  }

  function headCell(i) {
    const { name, type, kind } = columns[i];
    const onpointerdown = ({ target, pointerId, clientX: from }) => {
      const width = widths[i];
      target.setPointerCapture(pointerId);
      target.onpointermove = ({ clientX }) => ((widths[i] = Math.max(minWidth, width + clientX - from)), layOut(), draw());
      target.onlostpointercapture = () => (target.onpointermove = null);
    };
    return h("div", { class: `cell ${kind}`, role: "columnheader", "aria-colindex": i + 1, title: `${name} ${type}` },
      h("span", null, visible(name)), h("small", null, type), h("div", { class: "grip", onpointerdown }));
  }

  function placeOf({ target }) {
    const [, row, column] = target.closest("[role=gridcell]")?.id.split("-") ?? [];
    return row && { row: Number(row), column: Number(column) };
  }

  function onmousedown(event) {
    if (event.button === 0) select(placeOf(event), event.shiftKey);
  }

  function select(place, extend) {
    if (!place || !seenRows) return;
    focus = { row: clamp(place.row, seenDropped, seenDropped + seenRows - 1), column: clamp(place.column, 0, columns.length - 1) };
    if (!extend || !anchor) anchor = focus;
    element.setAttribute("aria-activedescendant", `cell-${focus.row}-${focus.column}`);
    draw();
  }

  const selection = () => focus && {
    top: Math.max(result.dropped, Math.min(anchor.row, focus.row)), bottom: Math.max(anchor.row, focus.row),
    left: Math.min(anchor.column, focus.column), right: Math.max(anchor.column, focus.column),
  };

  function open() {
    const row = rows[focus?.row - result.dropped];
    if (row) viewCell(columns[focus.column], row[focus.column], focus.row + 1);
  }

  function copy() {
    const { top, bottom, left, right } = selection() ?? {}, part = (list) => list.slice(left, right + 1);
    if (!(top <= bottom)) return;
    const chosen = rows.slice(top - result.dropped, bottom + 1 - result.dropped).map(part);
    if (top === bottom && left === right) copyText(textOf(chosen[0][0] ?? ""), "the value");
    else copyText(delimited(part(columns), chosen, "\t", false), plural(chosen.length, "row"));
  }

  function onkeydown(event) {
    const command = event.ctrlKey || event.metaKey, far = command ? Infinity : 1, page = Math.floor(element.clientHeight / rowHeight) - 2;
    const step = {
      ArrowDown: [far, 0], ArrowUp: [-far, 0], ArrowRight: [0, far], ArrowLeft: [0, -far], PageDown: [page, 0], PageUp: [-page, 0],
      Home: [command ? -Infinity : 0, -Infinity], End: [command ? Infinity : 0, Infinity],
    }[event.key];
    if (step && seenRows) {
      const from = focus ?? { row: seenDropped - 1, column: 0 };
      select({ row: from.row + step[0], column: from.column + step[1] }, event.shiftKey);
      const top = (focus.row - seenDropped) * rowHeight;
      element.scrollTop = Math.min(top, Math.max(element.scrollTop, top + rowHeight + headHeight - element.clientHeight));
      element.scrollLeft = Math.min(lefts[focus.column] - gutter, Math.max(element.scrollLeft, lefts[focus.column + 1] - element.clientWidth));
    } else if (event.key === "Enter" && !command) open();
    else if (event.key === "c" && command) copy();
    else if (event.key === "a" && command) (select({ row: 0, column: 0 }), select({ row: Infinity, column: Infinity }, true));
    else return;
    event.preventDefault();
  }

  update();
  new ResizeObserver(draw).observe(element);
  return { element, update: () => (frame ||= requestAnimationFrame(() => ((frame = 0), update()))) };
}
