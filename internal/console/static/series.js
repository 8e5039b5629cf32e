// Turns a result into the series of a chart. A design is {kind, x, y, split}: the kind of chart, and
// indexes of columns. `y` is a list of them; `x` is ROW_NUMBER or one, and `split` is NONE or one.
import { plural } from "./format.js";
import { naturally } from "./parts.js";

export const NONE = -1;
export const ROW_NUMBER = -2;
export const MAX_SERIES = 8;
const MAX_BARS = 200;

const isMoment = (column) => /^(DATE|TIMESTAMP)/.test(column.type);
export const isNumber = (column) => column.kind === "number";
export const isLabel = (column) => column.kind !== "blob" && column.kind !== "nested";
export const indexes = (columns, test) => columns.flatMap((column, i) => (test(column) ? [i] : []));

// Binary values that look like media arrive as objects.
const labelOf = (cell) => (cell === null ? "NULL" : typeof cell === "string" ? cell : "(binary)");
const numberOf = (cell) => (cell === null ? NaN : Number(cell));
const momentOf = (cell) => Date.parse(cell?.replace(/^(\S+) ([\d:.]+).*/, "$1T$2Z"));
const distinct = (rows, i) => new Set(rows.map((row) => row[i])).size;

/** The design that suits a result with a column of numbers. */
export function defaultDesign({ columns, rows }) {
  const numbers = indexes(columns, isNumber);
  const labels = indexes(columns, (column) => isLabel(column) && !isNumber(column) && !isMoment(column));
  const x = indexes(columns, isMoment)[0] ?? labels[0] ?? (numbers.length > 1 ? numbers[0] : ROW_NUMBER);
  const others = numbers.filter((i) => i !== x);
  const measures = others.filter((i) => !/(^|_)id$/i.test(columns[i].name));
  const y = (measures.length ? measures : others).slice(0, MAX_SERIES);
  const repeats = x !== ROW_NUMBER && distinct(rows, x) < rows.length;
  const split = (repeats ? labels.find((i) => i !== x && distinct(rows, i) <= MAX_SERIES) : NONE) ?? NONE;
  const isOrdered = () => rows.every((row, i) => !i || !(numberOf(rows[i - 1][x]) >= numberOf(row[x])));
  let kind = "line";
  if (labels.includes(x)) kind = "bar";
  else if (x !== ROW_NUMBER && (isMoment(columns[x]) ? repeats && split === NONE : !isOrdered())) kind = "scatter";
  return { kind, x, y: split === NONE ? alike(rows, y) : y.slice(0, 1), split };
}

// The columns that can share an axis with the first and still be seen.
function alike(rows, columns) {
  const sizes = columns.map((i) => rows.reduce((most, row) => Math.max(most, Math.abs(row[i]) || 0), 0));
  return columns.filter((_, i) => !i || (sizes[i] <= sizes[0] * 50 && sizes[0] <= sizes[i] * 50));
}

/**
 * Returns {scale, labels, series, notes}. The scale of x is "number", "time" or "category", for which x
 * is an index of labels. A series is {name, points}, and a point {x, y, xText, yText}. A y of NaN is a gap.
 */
export function seriesOf({ columns, rows }, design) {
  const across = columns[design.x];
  let scale = "category";
  if (design.kind !== "bar" && (!across || isNumber(across))) scale = "number";
  else if (design.kind !== "bar" && isMoment(across)) scale = "time";
  const places = new Map();
  const placeOf = (cell) => (places.has(cell) ? places : places.set(cell, places.size)).get(cell);
  const xOf = { number: numberOf, time: momentOf, category: placeOf }[scale];
  const groups = new Map();
  let unplaced = 0, gaps = 0;
  rows.forEach((row, number) => {
    const cell = across ? row[design.x] : String(number + 1);
    const x = xOf(cell);
    if (!Number.isFinite(x)) return unplaced++;
    if (design.kind === "bar" && x >= MAX_BARS) return;
    for (const i of design.y) {
      const key = design.split === NONE ? i : row[design.split];
      if (!groups.has(key)) groups.set(key, { name: design.split === NONE ? columns[i].name : labelOf(key), points: [] });
      const y = numberOf(row[i]);
      if (!Number.isFinite(y)) gaps++;
      groups.get(key).points.push({ x, y: Number.isFinite(y) ? y : NaN, xText: labelOf(cell), yText: labelOf(row[i]) });
    }
  });
  const series = [...groups.values()].slice(0, MAX_SERIES);
  // A group keeps its colour when the rows come in another order.
  if (design.split !== NONE) series.sort((a, b) => naturally(a.name, b.name));
  let isSummed = false;
  for (const each of series) {
    const { length } = each.points.sort((a, b) => a.x - b.x);
    if (design.kind === "bar") isSummed = (each.points = summed(each.points)).length < length || isSummed;
  }
  const isCut = design.kind === "bar" && places.size > MAX_BARS;
  const notes = [
    isSummed && "Rows with the same x are summed.",
    isCut && `The first ${MAX_BARS} of ${plural(places.size, "value")} of x are drawn.`,
    groups.size > MAX_SERIES && `The first ${MAX_SERIES} of ${plural(groups.size, "group")} are drawn.`,
    unplaced + gaps > 0 && `Left out: ${plural(unplaced + gaps, "value")} with a NULL or not finite.`,
  ];
  return { scale, labels: [...places.keys()].slice(0, isCut ? MAX_BARS : Infinity).map(labelOf), series, notes: notes.filter(Boolean) };
}

function summed(points) {
  return [...Map.groupBy(points, (point) => point.x).values()].map((same) => {
    const known = same.filter((point) => !Number.isNaN(point.y));
    if (known.length < 2) return known[0] ?? same[0];
    const y = known.reduce((total, point) => total + point.y, 0);
    return { ...same[0], y: Number.isFinite(y) ? y : NaN, yText: `${Number(y.toPrecision(15))} (${plural(known.length, "row")})` };
  });
}
