// Draws the series of series.js as SVG. Its size grows with the pixels, not with the points.
import { categoryAxis, numberAxis, timeAxis } from "./axes.js";
import { svg } from "./dom.js";
import { extent, shorten } from "./parts.js";

const LETTER = 6.8; // the width of an axis's digits, in pixels
const REACH = 40; // how far from a point the pointer still picks it

const isKnown = (point) => !Number.isNaN(point.y);

function axisAcross({ scale, labels }, points, column, room) {
  if (scale === "category") {
    const longest = Math.min(extent(labels.map((label) => label.length))[1], 10);
    return categoryAxis(labels, Math.max(1, Math.floor(room / (longest * LETTER + 10))));
  }
  const [low, high] = extent(points.map((point) => point.x));
  if (scale === "time") return timeAxis(low, high, Math.max(2, room / 90), column.type.startsWith("DATE"));
  return numberAxis(low, high, Math.max(2, room / 80), points.every((point) => Number.isInteger(point.x)));
}

/** Returns the `picture`, and `pick(x, y)`, which marks the point at a pixel, and returns each {series, point} at its x. */
export function plot(data, kind, column, width, height) {
  const points = data.series.flatMap((each) => each.points.filter(isKnown));
  let [low, high] = extent(points.map((point) => point.y));
  if (kind === "bar") [low, high] = [Math.min(low, 0), Math.max(high, 0) || (low < 0 ? 0 : 1)];
  const up = numberAxis(low, high, Math.max(2, height / 60), points.every((point) => Number.isInteger(point.y)));
  const left = extent(up.ticks.map((tick) => tick.label.length))[1] * LETTER + 16;
  const [right, top, bottom] = [width - 16, 10, height - 26];
  const across = axisAcross(data, points, column, right - left);
  const xAt = (x) => left + across.at(x) * (right - left);
  const yAt = (y) => bottom - up.at(y) * (bottom - top);
  const barWidth = kind === "bar" ? Math.min(((xAt(1) - xAt(0)) * 0.8) / data.series.length, 72) : 0;
  const placed = data.series.map((series, i) => series.points.map((point) =>
    ({ series, point, x: xAt(point.x) + (i - (data.series.length - 1) / 2) * barWidth, y: yAt(point.y) })));
  const draw = { line, scatter: dots, bar: (marks) => bars(marks, barWidth, yAt(0)) }[kind];
  const ring = svg("circle", { class: "ring", r: 0 });
  const letters = data.scale === "category" ? Math.max(4, Math.floor((right - left) / across.ticks.length / LETTER) - 1) : 30;

  function labelAcross({ value, label }) {
    const text = shorten(label, letters);
    const half = (text.length * LETTER) / 2;
    return svg("text", { class: "across", x: Math.max(half, Math.min(xAt(value), width - half)), y: bottom + 18 }, text);
  }

  function pick(x, y) {
    let nearest, least = REACH;
    for (const marks of placed) {
      for (const mark of marks) {
        const distance = Math.abs(mark.x - x) - barWidth / 2 + Math.abs(mark.y - y) * { bar: 0, line: 0.1, scatter: 1 }[kind];
        if (distance < least) [nearest, least] = [mark, distance];
      }
    }
    for (const [name, value] of Object.entries({ r: nearest ? 4.5 : 0, cx: nearest?.x ?? 0, cy: nearest?.y ?? 0 })) ring.setAttribute(name, value);
    if (!nearest) return [];
    if (kind === "scatter") return [nearest];
    return placed.flatMap((marks) => (marks[0]?.series === nearest.series ? nearest : marks.find((mark) => mark.point.x === nearest.point.x) ?? []));
  }

  const picture = svg("svg", { width, height, role: "img", "aria-label": `A ${kind} chart`, onpointerleave: () => ring.setAttribute("r", 0) },
    up.ticks.map(({ value, label }) => [
      svg("line", { class: value ? "rule" : "rule zero", x1: left, x2: right, y1: yAt(value), y2: yAt(value) }),
      svg("text", { class: "up", x: left - 8, y: yAt(value) + 4 }, label),
    ]),
    across.ticks.map(labelAcross),
    placed.map((marks, i) => svg("g", { class: `series colour-${i}` }, draw(marks))),
    ring);
  return { picture, pick };
}

const spot = ({ x, y }) => `${x.toFixed(1)} ${y.toFixed(1)}`;

function bars(marks, width, zero) {
  const gap = width > 6 ? 1 : 0;
  return marks.filter(isKnown).map(({ x, y }) => svg("rect", {
    x: x - width / 2 + gap, width: width - 2 * gap, y: Math.min(y, zero), height: Math.max(Math.abs(y - zero), 1), rx: 2 * gap,
  }));
}

// Of the points that share a dot's worth of pixels, one is drawn.
function dots(marks) {
  const size = marks.length > 2000 ? 3 : 6;
  const cells = new Map();
  for (const mark of marks) if (isKnown(mark)) cells.set(Math.round(mark.x / 2) * 65536 + Math.round(mark.y / 2), mark);
  return svg("path", { class: "dots", "stroke-width": size, d: [...cells.values()].map((mark) => `M${spot(mark)}h0`).join("") });
}

// Each column of pixels keeps its first, lowest, highest and last point, so no spike is lost.
function line(marks) {
  const stretches = [[]];
  for (const mark of marks) {
    if (isKnown(mark)) stretches.at(-1).push(mark);
    else if (stretches.at(-1).length) stretches.push([]);
  }
  const thin = (stretch) => [...Map.groupBy(stretch, (mark) => Math.floor(mark.x)).values()].flatMap((same) => {
    const [low, high] = extent(same.map((mark) => mark.y));
    return same.length <= 4 ? same : [same[0], { x: same[0].x, y: low }, { x: same[0].x, y: high }, same.at(-1)];
  });
  const d = stretches.filter((stretch) => stretch.length > 1).map((stretch) => `M${thin(stretch).map(spot).join("L")}`).join("");
  const lone = stretches.filter((stretch) => stretch.length === 1).flat();
  return [svg("path", { class: "curve", "stroke-width": marks.length > 200 ? 1.2 : 2, d }), dots(marks.length <= 40 ? marks : lone)];
}
