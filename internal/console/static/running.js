// The statements that are running, from sys.queries.
import { query, records, server } from "./api.js";
import { dialog, errorBox, fill, h, toast } from "./dom.js";
import { bytes, count, duration } from "./format.js";
import { empty, note, shorten } from "./parts.js";

const REFRESH_MS = 1000;

export const runningPage = { name: "running", label: "Running", render };

// Each endpoint of a result has a row.
const LISTING = `SELECT id, min(user_name) AS user_name, min(client) AS client, min(state) AS state, max(elapsed_ms) AS elapsed_ms,
  sum(row_count) AS row_count, sum(memory_bytes) AS memory_bytes, min(text) AS text FROM sys.queries GROUP BY id ORDER BY id`;

function card({ id, text }) {
  const facts = h("span", { class: "facts muted" });
  const state = h("span", { class: "badge" });
  const sql = h("pre");
  const cancel = h("button", { "aria-label": `Cancel statement ${id}`, onclick: () => query(`KILL QUERY ${id}`).catch((error) => toast(error.message)) }, "Cancel");
  const whole = h("button", { class: "quiet", onclick: () => dialog(`Statement ${id}`, null, h("pre", { class: "wraps" }, text)) }, "Show all");
  const element = h("article", { class: "card statement" }, h("div", { class: "toolbar" }, h("strong", null, `#${id}`), state, facts, whole, cancel), sql);
  function update(row) {
    text = row.text;
    // Setting the same text again would end the user's selection in it.
    if (sql.textContent !== shorten(text, 400)) sql.textContent = shorten(text, 400);
    whole.hidden = text.length <= 400;
    cancel.disabled = row.state === "cancelling";
    fill(state, row.state);
    fill(facts, [duration(row.elapsed_ms / 1000), `${count(row.row_count)} rows`, bytes(row.memory_bytes), row.user_name, row.client]
      .filter(Boolean).map((fact) => h("span", null, fact)));
  }
  return { element, update };
}

async function render(_, signal) {
  const [problem, holder, idle] = [h("div"), h("div", { class: "stack" }), empty("Nothing is running.")];
  // Cards stay in place, so that a refresh takes no click or focus away.
  const cards = new Map();
  function show(rows) {
    const ids = new Set(rows.map((row) => row.id));
    for (const [id, { element }] of cards) if (!ids.has(id) && cards.delete(id)) element.remove();
    for (const row of rows) {
      if (!cards.has(row.id)) holder.append(cards.set(row.id, card(row)).get(row.id).element);
      cards.get(row.id).update(row);
    }
    idle.hidden = rows.length > 0;
  }
  async function refresh() {
    if (signal.aborted) return;
    try {
      if (!document.hidden) show((await records(LISTING, { signal })).filter((row) => row.text !== LISTING));
      problem.hidden = true;
    } catch (error) {
      fill(problem, errorBox(error)).hidden = false;
    }
    setTimeout(refresh, REFRESH_MS);
  }
  await refresh();
  return h("div", { class: "page" },
    h("header", null, h("h1", null, "Running statements"), note(server.admin ? "From all users and clients." : "Your own, from all clients.")),
    problem, holder, idle);
}
