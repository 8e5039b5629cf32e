// Draws each bucket's files: by level and key range or, without a key, end to end as they were written.
import { h, svg } from "./dom.js";
import { bytes, count, plural } from "./format.js";
import { isExact, keyAxis, readKey } from "./keys.js";
import { empty, naturally, shorten, showInSteps, sum, tooltip } from "./parts.js";

const BUCKETS_AT_ONCE = 12;
const LEVEL_HEIGHT = 180; // the most that a level's lanes take, in pixels

export const totals = (files) =>
  [plural(files.length, "file"), plural(sum(files, (file) => file.record_count), "record"), bytes(sum(files, (file) => file.file_size_in_bytes))];

/** Takes rows of $files, oldest first, and the types of the key's columns. */
export function bucketPictures(files, keyTypes) {
  if (!files.length) return empty("There are no files.");
  const buckets = [...Map.groupBy(files, (file) => `${file.bucket} ${file.partition}`).values()]
    .sort(([a], [b]) => naturally(a.partition, b.partition) || a.bucket - b.bucket);
  const fileOf = new WeakMap();
  const holder = h("div", { class: "buckets" });
  const more = showInSteps(holder, buckets, BUCKETS_AT_ONCE, (own) => bucket(own, keyTypes, fileOf));
  return [holder, more, tooltip(holder, ({ target }) => fileOf.has(target) && describe(fileOf.get(target)))];
}

function describe({ file, low, high }) {
  return [
    ["File", file.file_path.split("/").at(-1)],
    low && ["First key", low.text],
    high && ["Last key", high.text],
    ["Records", count(file.record_count)],
    file.deletes > 0 && ["Deletes", count(file.deletes)],
    ["Size", bytes(file.file_size_in_bytes)],
    file.creation_time && ["Written", file.creation_time],
  ].filter(Boolean);
}

// A span is a file with its `start` and `end` along 0..1, and the ranks of its `first` and `last` key, which are exact.
function byKey(files, types) {
  const ranges = files.map((file) => ({ file, low: readKey(types, file.min_key), high: readKey(types, file.max_key) }));
  const axis = keyAxis(ranges.flatMap(({ low, high }) => [low, high]));
  const isSure = isExact(types, files.flatMap((file) => [file.min_key, file.max_key]));
  return {
    spans: ranges.map(({ file, low, high }) =>
      ({ file, low, high, start: axis.start(low), end: axis.end(high), first: axis.rank(low), last: axis.rank(high) })),
    legend: [axis.low.text, axis.isToScale ? "keys, to scale" : isSure ? "keys, in order" : "keys, roughly in order", axis.high.text],
  };
}

function endToEnd(files) {
  const total = sum(files, (file) => file.record_count) || 1;
  let rows = 0;
  return {
    spans: files.map((file, i) => ({ file, first: i, last: i, start: rows / total, end: (rows += Number(file.record_count)) / total })),
    legend: ["oldest", "records, to scale", "newest"],
  };
}

// Gives each span the first lane that has room, so that a level is as deep as its files overlap.
function countLanes(spans) {
  const ends = [];
  for (const span of spans.toSorted((a, b) => a.first - b.first)) {
    const free = ends.findIndex((end) => end < span.first);
    ends[(span.lane = free < 0 ? ends.length : free)] = span.last;
  }
  return ends.length;
}

function bucket(files, keyTypes, fileOf) {
  const { spans, legend } = keyTypes.length ? byKey(files, keyTypes) : endToEnd(files);
  const levels = [...Map.groupBy(spans, (span) => Number(span.file.level))].sort(([a], [b]) => a - b);
  function level([number, own]) {
    const lanes = countLanes(own);
    const pitch = Math.min(lanes > 1 ? 12 : 20, LEVEL_HEIGHT / lanes);
    const boxes = own.map((span) => {
      const width = Math.max(span.end - span.start, own.length > 200 ? 0.001 : 0.006);
      const box = svg("rect", {
        x: `${Math.min(span.start, 1 - width) * 100}%`, width: `${width * 100}%`, y: span.lane * pitch, height: pitch,
        class: width > 0.01 && pitch > 3 ? "edged" : null,
      });
      fileOf.set(box, span);
      return box;
    });
    const [fileCount, , size] = totals(own.map((span) => span.file));
    return h("div", { class: `level colour-${number ? 0 : 1}` },
      h("strong", null, `L${number}`),
      svg("svg", { height: lanes * pitch, role: "img", "aria-label": `Level ${number}: ${fileCount}, ${lanes} deep` }, boxes),
      h("span", { class: "muted" }, `${fileCount}, ${size}`));
  }
  const partition = files[0].partition.slice(1, -1);
  return h("section", { class: "card bucket" },
    h("header", { class: "toolbar" },
      h("h3", null, partition && `${shorten(partition, 100)} · `, `Bucket ${files[0].bucket}`),
      h("span", { class: "facts muted" }, totals(files).map((text) => h("span", null, text)))),
    levels.map(level),
    h("div", { class: "level" }, h("span"), h("div", { class: "ends muted" }, legend.map((text) => h("span", { title: shorten(text, 500) }, shorten(text, 100))))));
}
