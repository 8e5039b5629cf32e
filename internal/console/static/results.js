// The pane under the editor: a result's tabs, its status, or an error.
import { server } from "./api.js";
import { errorBox, fill, h, icon } from "./dom.js";
import { copyText, delimited, downloadCSV } from "./export.js";
import { bytes, count, duration, plural } from "./format.js";
import { resultGrid } from "./grid.js";
import { resultTabs } from "./views.js";

export function resultPane(first) {
  const rowsTab = { label: "Rows" }, tabs = [rowsTab, ...resultTabs];
  let result, state, grid, current = rowsTab, leaving;

  const buttons = tabs.map((tab) => h("button", { role: "tab", onclick: () => open(tab) }, tab.label));
  const onkeydown = ({ key }) => {
    const next = buttons[tabs.indexOf(current) + { ArrowLeft: -1, ArrowRight: 1 }[key]];
    next?.focus();
    next?.click();
  };
  const copy = () => copyText(delimited(result.columns, result.rows, "\t", true), plural(result.rows.length, "row"));
  const bar = h("div", { class: "result-bar", hidden: true },
    h("div", { class: "tabs", role: "tablist", "aria-label": "Views of the result", onkeydown }, buttons), h("span", { class: "spacer" }),
    h("button", { class: "quiet", "aria-label": "Copy all rows", onclick: copy }, icon("copy"), h("span", { class: "wide" }, "Copy")),
    h("button", { class: "quiet", "aria-label": "Download CSV", onclick: () => downloadCSV(result) }, icon("download"), "CSV"));
  const body = h("div", { class: "result-body", role: "tabpanel" }, first), status = h("div", { class: "status", role: "status" });

  async function open(tab) {
    leaving?.abort();
    const { signal } = (leaving = new AbortController());
    current = tab;
    buttons.forEach((button, i) => Object.assign(button, { ariaSelected: tabs[i] === tab, tabIndex: tabs[i] === tab ? 0 : -1 }));
    if (tab === rowsTab) return fill(body, grid.element);
    fill(body, h("div", { class: "empty" }, "Loading…"));
    const content = await (async () => tab.render(result, { state, signal }))().catch(errorBox);
    if (!signal.aborted) fill(body, content);
  }

  function show(...content) {
    leaving?.abort();
    result = grid = null;
    bar.hidden = true;
    fill(body, content);
    fill(status);
  }

  const rowCount = () => plural(result.dropped + result.rows.length, "row") + (result.dropped ? `, of which the last ${count(result.rows.length)} are kept` : "");

  function progress(partial, ranIn) {
    if (partial !== result) {
      [result, state, grid] = [partial, ranIn, resultGrid(partial)];
      bar.hidden = false;
      open(rowsTab);
    }
    grid.update();
    fill(status, result.follows && h("span", { class: "live" }, "Live"), rowCount());
  }

  return {
    element: h("section", { class: "results", "aria-label": "Result" }, bar, body, status),
    start: () => show(h("div", { class: "empty late" }, "Running…")),
    progress,
    finish(final, ranIn, statements) {
      if (final === result && current !== rowsTab) open(current); // it was drawn from a part
      if (final.columns.length) progress(final, ranIn);
      else show(h("div", { class: "empty" }, final.affected ? `Done: ${plural(final.affected, "row")} affected.` : "Done."));
      const suited = result && tabs.find((tab) => tab.suits?.(result));
      if (suited) open(suited);
      const limit = final.rows.length === server.maxRows ? plural(server.maxRows, "row") : bytes(server.maxBytes);
      fill(status, [result && rowCount(), duration(final.seconds), statements > 1 && `the last of ${statements} statements`].filter(Boolean).join(" · "),
        final.capped && h("span", { class: "capped" }, `There are more: the console stops at ${limit}.`));
    },
    /** Rows that came before a failure stay only if they were a follower's, or the user stopped them. */
    fail(content, wasStopped) {
      if (!result || !(result.follows || wasStopped)) return show(content);
      result.capped = true;
      fill(status, rowCount(), h("span", { class: "capped" }, wasStopped ? "Stopped before the end." : content.textContent));
    },
  };
}
