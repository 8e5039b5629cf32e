// A query's plan as a tree, with each operator's rows and share of the time.
import { query } from "./api.js";
import { errorBox, fill, h } from "./dom.js";
import { bytes, count, duration } from "./format.js";
import { empty, extent, note, sum } from "./parts.js";

// A query that took less is run again without being asked.
const QUICK_SECONDS = 1;
const MEASURES = / \[(?:not run|rows: (\d+), bytes: (\d+), time: ([\d.]+) ms(?:, bytes spilled: (\d+))?)\]$/;

const firstWord = (sql) => /^(?:\s|--.*|\/\*[^]*?\*\/)*(\w+|\()?/.exec(sql)[1]?.toUpperCase();
const isExplain = (result) => firstWord(result.sql) === "EXPLAIN";

export const planTab = { label: "Plan", render: planOf, suits: isExplain };

async function planOf(result, { state, signal }) {
  if (isExplain(result)) return h("div", { class: "plan" }, tree(result.rows));
  if (!["SELECT", "WITH", "VALUES", "FROM", "TABLE", "("].includes(firstWord(result.sql))) return empty("Only a query has a plan.");
  const holder = h("div", { class: "plan" });
  async function show(analyze) {
    try {
      const { rows } = await query(`EXPLAIN ${analyze ? "ANALYZE " : ""}${result.sql}`, { state, signal });
      const onclick = () => {
        fill(holder, empty("Running the query… Leave this tab to cancel it."));
        show(true);
      };
      fill(holder, tree(rows, !result.follows && h("button", { onclick, title: "Runs the whole query, and drops its rows" }, analyze ? "Run again" : "Run and measure")));
    } catch (error) {
      fill(holder, errorBox(error));
    }
  }
  await show(!result.follows && !result.capped && result.seconds < QUICK_SECONDS);
  return holder;
}

// Two spaces indent a line under its operator. Operators have a capital, and their details do not.
function parse(rows) {
  const root = { inputs: [], details: [] };
  const [path, operators] = [[root], []];
  for (const [line] of rows) {
    const depth = Math.min(line.search(/[^ ]|$/) >> 1, path.length - 1);
    const text = line.trimStart();
    if (!/^[A-Z]/.test(text)) {
      path[depth].details.push(text);
      continue;
    }
    const [measures = "", rowCount, size, ms, spilled] = MEASURES.exec(text) ?? [];
    const [, name, subject] = /^(\w+(?: join| all| empty)?):? ?([^]*)/.exec(text.slice(0, text.length - measures.length));
    const operator = { name, subject, isSkipped: measures && !ms, rows: rowCount, size, ms, spilled, inputs: [], details: [] };
    path[depth].inputs.push(operator);
    path.splice(depth + 1, Infinity, operator);
    operators.push(operator);
  }
  return { roots: root.inputs, operators };
}

function tree(rows, action) {
  const { roots, operators } = parse(rows);
  const measured = operators.filter((operator) => operator.ms);
  const total = sum(measured, (operator) => operator.ms);
  const slowest = extent(measured.map((operator) => Number(operator.ms)))[1];
  const mostRows = extent(measured.map((operator) => Number(operator.rows)))[1];
  const meter = (name, share, ...text) => h("div", { class: `meter ${name}`, style: { "--share": `${(share || 0) * 100}%` } }, text);
  const measures = ({ rows, size, ms }) => [
    meter("rows", rows / mostRows, h("b", null, count(rows)), h("span", null, bytes(size))),
    meter(total && Number(ms) === slowest ? "time slowest" : "time", ms / total,
      h("b", null, duration(ms / 1000)), h("span", null, `${Math.round((ms / total || 0) * 100)}%`)),
  ];
  const branch = (operator) => h("li", null,
    h("div", { class: "operator" },
      h("div", { class: "what" },
        h("strong", null, operator.name), " ", h("code", null, operator.subject),
        operator.isSkipped && h("span", { class: "badge" }, "not run"),
        operator.spilled && h("span", { class: "badge" }, `spilled ${bytes(operator.spilled)}`),
        operator.details.length > 0 && h("div", { class: "facts muted" }, operator.details.map((text) => h("span", null, text)))),
      operator.ms && measures(operator)),
    operator.inputs.length > 0 && h("ul", null, operator.inputs.map(branch)));
  return [
    h("div", { class: "toolbar" }, action, note(measured.length ? `${duration(total / 1000)} in all. Rows flow upwards.` : "The plan was not run.")),
    measured.length > 0 && h("div", { class: "operator heading muted" }, h("span", { class: "what" }, "Operator"), h("span", null, "Rows out"), h("span", null, "Own time")),
    h("ul", null, roots.map(branch)),
  ];
}
