// The page with the editor and its result.
import { call, events, query, server } from "./api.js";
import { complete } from "./completion.js";
import { fill, h, icon, toast } from "./dom.js";
import { sqlEditor } from "./editor.js";
import { duration } from "./format.js";
import { addToHistory, showHistory } from "./history.js";
import { resultPane } from "./results.js";
import { href } from "./router.js";
import { recall, remember } from "./storage.js";
import { errorOffset, isBlank, tokenize } from "./tokens.js";
import { welcome } from "./welcome.js";

let load;

/** Goes to the editor, and runs sql there. What the editor held stays in the history. */
export function runInEditor(sql) {
  if (document.querySelector(".workbench")) return load(sql);
  addEventListener("hashchange", () => load(sql), { once: true });
  location.hash = href("query");
}

/** Returns a script's statements, and where each starts. */
async function statementsOf(script) {
  const tokens = tokenize(script).filter((token) => !isBlank(token));
  const texts = script.includes(";") ? await call("statements", { sql: script }) : tokens.length ? [script.trim()] : [];
  let end = 0, next = 0;
  return texts.map((sql) => {
    while (tokens[next]?.start < end) next++;
    const start = script.indexOf(sql, texts.length > 1 ? tokens[next]?.start : 0);
    end = start + sql.length;
    return { sql, start };
  });
}

function splitter(page) {
  const resize = (height) => page.style.setProperty("--editor", `${Math.max(100, Math.min(height, page.clientHeight - 100))}px`);
  return h("div", {
    class: "splitter", role: "separator", tabindex: 0, "aria-label": "Resize the editor",
    onpointerdown: (e) => e.target.setPointerCapture(e.pointerId),
    onpointermove: (e) => e.target.hasPointerCapture(e.pointerId) && resize(e.clientY - page.getBoundingClientRect().top),
    onkeydown: ({ key }) => /^Arrow(Up|Down)/.test(key) && resize(page.firstChild.offsetHeight + (key === "ArrowUp" ? -24 : 24)),
  });
}

export function queryPage() {
  const draft = `draft.${server.user}`, runKeys = /Mac|iP/.test(navigator.platform) ? "⌘ Enter" : "Ctrl Enter";
  let { state } = server, running = null;

  const editor = sqlEditor({
    text: recall(draft, ""), onRun: run, onChange: (text) => remember(draft, text), complete: (text, caret) => complete(text, caret, state),
  });
  const results = resultPane(welcome(runInEditor));
  const button = h("button", { class: "primary run", onclick: () => (running ? running.abort() : run()) });
  const clock = h("span", { class: "muted" }), place = h("span", { class: "place muted", title: "Change it with USE and SET" });

  function drawTools() {
    fill(button, running ? [icon("stop"), "Cancel", h("kbd", { class: "wide" }, "Esc")] : [icon("play"), "Run", h("kbd", { class: "wide" }, runKeys)]);
    const settings = Object.entries(state.settings).map(([key, value]) => `${key} = ${value}`);
    fill(place, icon("database"), h("span", null, [server.catalogs.length > 1 ? `${state.catalog}.${state.database}` : state.database, ...settings].join(" · ")));
  }

  function replaceText(sql) {
    if (editor.text().trim()) addToHistory(editor.text().trim());
    editor.setText(sql);
  }
  load = (sql) => (replaceText(sql), run());

  // A query that is under way gives way to the next. A change does not, since its outcome would be lost.
  async function run() {
    if (running && !running.hasRows) return toast("A statement is running. Wait for it, or cancel it.");
    running?.abort();
    const own = (running = new AbortController()), started = performance.now();
    const timer = setInterval(() => fill(clock, duration((performance.now() - started) / 1000)), 500);
    drawTools();
    await runScript(editor.toRun(), own);
    clearInterval(timer);
    if (running !== own) return;
    running = null;
    fill(clock);
    drawTools();
  }

  async function runScript(script, own) {
    const whole = editor.text();
    let at = { sql: script.sql, start: 0 }, done = 0, mayHaveChanged = false;
    editor.markError(null);
    try {
      const statements = await statementsOf(script.sql);
      if (statements.length) addToHistory(script.sql.trim());
      for (at of statements) {
        const ranIn = state;
        own.hasRows = false;
        mayHaveChanged ||= !/^(select|with|show|describe|explain)\b/i.test(at.sql);
        results.start();
        const onProgress = (partial) => running === own && ((own.hasRows = true), results.progress(partial, ranIn));
        const result = await query(at.sql, { state, signal: own.signal, onProgress });
        if (running !== own) return;
        ({ state } = result);
        results.finish(result, ranIn, ++done);
      }
    } catch (error) {
      if (running === own) results.fail(explain(error, at.sql, script.start + at.start, whole, done), own.signal.aborted);
    } finally {
      if (mayHaveChanged) events.dispatchEvent(new Event("changed"));
    }
  }

  /** Shows an error at its place in the editor, whose lines are not the statement's. */
  function explain(error, sql, start, whole, done) {
    const note = done > 0 && h("p", { class: "muted" }, done === 1 ? "The statement before it has run." : `The ${done} statements before it have run.`);
    const within = errorOffset(sql, error.message);
    if (within === null || whole !== editor.text()) return h("div", { class: "error", role: "alert" }, error.message, note);
    const offset = start + within, before = whole.slice(0, offset).split("\n");
    const position = `line ${before.length}, column ${[...before.at(-1)].length + 1}`;
    editor.markError(offset);
    return h("div", { class: "error", role: "alert" }, error.message.replace(/\bline \d+, column \d+/, position), note,
      h("p", null, h("button", { onclick: () => editor.goTo(offset) }, `Go to line ${before.length}`)));
  }

  const page = h("div", {
    class: "workbench",
    onkeydown: (e) => (e.key === "Escape" ? running?.abort() : e.key === "Enter" && (e.ctrlKey || e.metaKey) && (e.preventDefault(), run())),
  });
  fill(page,
    h("section", { class: "writing", "aria-label": "Editor" },
      h("div", { class: "toolbar" }, button, h("button", { class: "quiet", onclick: () => showHistory(replaceText) }, icon("history"), "History"), clock, place),
      editor.element),
    splitter(page), results.element);
  drawTools();
  return { name: "query", label: "Query", render: () => page };
}
