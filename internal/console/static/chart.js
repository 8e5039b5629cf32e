// The chart of a result, and its controls.
import { fill, h } from "./dom.js";
import { plural } from "./format.js";
import { choice, empty, note, shorten, tooltip } from "./parts.js";
import { plot } from "./plot.js";
import { defaultDesign, indexes, isLabel, isNumber, MAX_SERIES, NONE, ROW_NUMBER, seriesOf } from "./series.js";

// A design that the user changed lasts while results have the same columns.
let chosen = {};

export const chartTab = { label: "Chart", render: chart };

function chart(result, { signal }) {
  const { columns } = result;
  if (!columns.some(isNumber)) return empty("A chart needs a column of numbers.");
  if (!result.rows.length) return empty("There are no rows to draw.");
  const shape = JSON.stringify(columns);
  let design = chosen.shape === shape ? chosen.design : defaultDesign(result);
  let data, drawn;
  const [controls, area, footer] = ["toolbar", "plot", "chart-footer"].map((name) => h("div", { class: name }));
  const named = (test) => indexes(columns, test).map((i) => [i, columns[i].name]);

  function change(part) {
    design = { ...design, ...part };
    if (design.split !== NONE) design.y = design.y.slice(-1);
    chosen = { shape, design };
    const focused = [...controls.querySelectorAll("button, select")].indexOf(document.activeElement);
    update();
    controls.querySelectorAll("button, select")[focused]?.focus();
    draw();
  }

  function update() {
    data = seriesOf(result, design);
    const toggle = (i) => change({ y: design.y.includes(i) ? design.y.filter((other) => other !== i) : [...design.y, i].slice(-MAX_SERIES) });
    const button = (text, isOn, onclick) => h("button", { "aria-pressed": String(isOn), onclick }, text);
    fill(controls,
      h("div", { class: "joined", role: "group", "aria-label": "Kind of chart" },
        ["Bar", "Line", "Scatter"].map((kind) => button(kind, design.kind === kind.toLowerCase(), () => change({ kind: kind.toLowerCase() })))),
      choice("X", [...named(isLabel), [ROW_NUMBER, "(row number)"]], design.x, (x) => change({ x })),
      h("div", { class: "choice", role: "group", "aria-label": "Y" }, h("span", { class: "muted" }, "Y"),
        named(isNumber).map(([i, name]) => button(shorten(name, 24), design.y.includes(i), () => toggle(i)))),
      choice("Split by", [[NONE, "(nothing)"], ...named(isLabel)], design.split, (split) => change({ split })));
    fill(footer,
      data.series.map(({ name }, i) => h("span", { class: `key colour-${i}` }, shorten(name, 40))),
      note([result.capped && `Only the first ${plural(result.rows.length, "row")} of the result were fetched.`, ...data.notes].filter(Boolean).join(" ")));
  }

  function draw() {
    const hasPoints = data.series.some(({ points }) => points.some((point) => !Number.isNaN(point.y)));
    drawn = hasPoints && area.clientWidth ? plot(data, design.kind, columns[design.x], area.clientWidth, area.clientHeight) : null;
    fill(area, drawn?.picture ?? empty(design.y.length ? "There are no values to draw." : "Choose a column for Y."));
  }

  function describe(event) {
    const box = area.getBoundingClientRect();
    const marks = drawn?.pick(event.clientX - box.left, event.clientY - box.top) ?? [];
    return marks.length > 0 && [[columns[design.x]?.name ?? "row", marks[0].point.xText], ...marks.map(({ series, point }) => [series.name, point.yText])];
  }

  update();
  const sizes = new ResizeObserver(draw);
  sizes.observe(area);
  signal.addEventListener("abort", () => sizes.disconnect());
  return h("div", { class: "chart" }, controls, area, footer, tooltip(area, describe));
}
