// The catalog as a tree. Only the rows in sight are elements.
import { events, server } from "./api.js";
import { children, tableName } from "./catalog.js";
import { fill, h, icon, iconButton } from "./dom.js";
import { count } from "./format.js";
import { runInEditor } from "./query.js";
import { href } from "./router.js";

const rowHeight = 28;
const opensUpTo = 5; // a level of up to this many catalogs or databases starts open
const loadsAtOnce = 4;

export function catalogTree(onChoice) {
  const root = server.catalogs.length > 1 ? [] : [server.catalogs[0] ?? server.state.catalog];
  const loaded = new Map(), opened = new Map(), loading = new Set();
  let rows = [], active = 0, age = 0;

  const filter = h("input", { type: "search", placeholder: "Filter tables", "aria-label": "Filter tables", oninput: () => ((active = 0), update()) });
  const canvas = h("div", { class: "tree-rows" });
  const tree = h("div", { class: "tree", role: "tree", tabindex: 0, "aria-label": "Tables", onscroll: draw, onkeydown }, canvas);
  filter.addEventListener("keydown", (e) => e.key === "ArrowDown" && tree.focus());

  /** Returns what is known of a path's content, and fetches it if that is old. */
  function content(path) {
    const key = JSON.stringify(path), known = loaded.get(key), asked = age;
    if (known?.age !== age && !loading.has(key) && loading.size < loadsAtOnce) {
      loading.add(key);
      children(path).then((items) => ({ items }), (error) => ({ error })).then((answer) => {
        loading.delete(key);
        loaded.set(key, { ...answer, age: asked });
        update();
      });
    }
    return known ?? {};
  }

  function rowsUnder(path, wanted) {
    const { items, error } = content(path), depth = path.length - root.length;
    if (!items) return [{ depth, message: error?.message ?? "Loading…" }];
    if (!items.length && !wanted) return [{ depth, message: path.length < 2 ? "No databases" : "No tables" }];
    return items.flatMap((item) => {
      const own = [...path, item.name], key = JSON.stringify(own), isFolder = own.length < 3;
      if (own.length === 3 && !own.slice(root.length).join(".").toLowerCase().includes(wanted)) return [];
      const open = own.length < 4 && (isFolder && wanted ? true : opened.get(key) ?? (isFolder && items.length <= opensUpTo));
      const inner = open ? rowsUnder(own, wanted) : [];
      return isFolder && wanted && !inner.length ? [] : [{ ...item, path: own, key, depth, open }].concat(inner);
    });
  }

  function update() {
    rows = rowsUnder(root, filter.value.trim().toLowerCase());
    if (!rows.length) rows = [{ depth: 0, message: "No table matches" }];
    active = Math.min(active, rows.length - 1);
    canvas.style.height = `${rows.length * rowHeight}px`;
    draw();
  }

  function draw() {
    const first = Math.max(0, Math.floor(tree.scrollTop / rowHeight) - 5);
    fill(canvas, rows.slice(first, first + Math.ceil(tree.clientHeight / rowHeight) + 10).map((row, i) => drawRow(row, first + i)));
    tree.setAttribute("aria-activedescendant", `node-${active}`);
  }

  function drawRow(row, index) {
    const common = { id: `node-${index}`, role: "treeitem", "aria-level": row.depth + 1, style: { top: `${index * rowHeight}px`, "--depth": row.depth } };
    const twist = h("span", { class: "twist" }), activeClass = index === active ? "active" : "";
    if (row.message) return h("div", { ...common, class: `node message ${activeClass}`, title: row.message }, twist, h("span", { class: "name" }, row.message));
    const level = row.path.length, tables = level === 2 && loaded.get(row.key)?.items;
    const on = (act) => (event) => (event.stopPropagation(), (active = index), act(row));
    const preview = level === 3 && iconButton("play", `Show rows of ${row.name}`, on(showRows));
    if (preview) preview.tabIndex = -1;
    if (level < 4) fill(twist, icon("chevron")).onclick = on(toggle);
    return h("div", {
      ...common, class: `node ${activeClass}`, title: row.type ? `${row.name} ${row.type}` : row.name, "aria-label": row.name, onclick: on(choose),
      "aria-expanded": level < 4 && String(row.open), "aria-selected": String(level === 3 && `${location.hash}/`.startsWith(`${pageOf(row)}/`)),
    }, twist, level < 4 && icon(["catalog", "database", row.isView ? "view" : "table"][level - 1]),
    h("span", { class: "name" }, row.name), preview, (row.type || tables) && h("span", { class: "note" }, row.type ?? count(tables.length)));
  }

  const pageOf = (row) => href("table", ...row.path.map((part) => part.toWellFormed()));

  function toggle(row) {
    opened.set(row.key, !row.open);
    update();
  }

  function choose(row) {
    if (row.path.length !== 3) return toggle(row);
    location.hash = pageOf(row);
    onChoice();
  }

  function showRows(row) {
    runInEditor(`SELECT * FROM ${tableName(row.path)} LIMIT 1000;`);
    onChoice();
  }

  function onkeydown(event) {
    const row = rows[active], parent = () => Math.max(0, rows.findLastIndex((other, i) => i < active && other.depth < row.depth));
    const act = {
      ArrowDown: () => active++, ArrowUp: () => active--, Home: () => (active = 0), End: () => (active = rows.length),
      ArrowRight: () => (row.path && !row.open ? toggle(row) : active++),
      ArrowLeft: () => (row.open ? toggle(row) : (active = parent())),
      Enter: () => row.path && choose(row), " ": () => row.path?.length === 3 && showRows(row),
    }[event.key];
    if (!act) return;
    event.preventDefault();
    act();
    active = Math.max(0, Math.min(active, rows.length - 1));
    tree.scrollTop = Math.min(active * rowHeight, Math.max(tree.scrollTop, (active + 1) * rowHeight - tree.clientHeight));
    draw();
  }

  events.addEventListener("changed", () => (age++, update()));
  addEventListener("hashchange", draw);
  new ResizeObserver(draw).observe(tree);
  update();
  return [h("div", { class: "tree-tools" }, filter, iconButton("refresh", "Refresh the catalog", () => events.dispatchEvent(new Event("changed")))), tree];
}
