// Finds what may follow the text before the caret.
import { quoteName } from "./api.js";
import { children, functions } from "./catalog.js";
import { isBlank, isName, keywords, nameOf, tokenize } from "./tokens.js";

const maxChoices = 50;
const beforeTable = new Set(["FROM", "JOIN", "INTO", "UPDATE", "TABLE", "DESCRIBE", "USING", "USE"]);
const same = (a, b) => a?.toLowerCase() === b.toLowerCase();
const orNothing = (list) => list.catch(() => []);

/** Lists what is under a path, whose parts may be in any case. */
async function under(path) {
  const found = [];
  for (const part of path) {
    const items = await orNothing(children(found));
    const item = items.find((i) => i.name === part) ?? items.find((i) => same(i.name, part));
    if (!item || found.length === 3) return [];
    found.push(item.name);
  }
  const note = ["catalog", "database", "table"][found.length];
  return (await orNothing(children(found))).map((item) => ({ label: item.name, text: quoteName(item.name), note: item.type ?? (item.isView ? "view" : note) }));
}

/** Returns the tables that a statement names, as {path, alias}. */
function tablesOf(tokens, state) {
  const tables = [];
  let inFrom = false;
  tokens.forEach((token, at) => {
    const word = token.text.toUpperCase();
    if (token.kind === "keyword" && word !== "AS") inFrom = word === "FROM";
    if (!(beforeTable.has(word) || (inFrom && word === ",")) || !isName(tokens[++at])) return;
    const parts = [nameOf(tokens[at])];
    while (tokens[at + 1]?.text === "." && isName(tokens[at + 2])) parts.push(nameOf(tokens[(at += 2)]));
    const alias = tokens[at + (same(tokens[at + 1]?.text, "as") ? 2 : 1)];
    tables.push({
      path: [state.catalog, state.database].slice(0, Math.max(0, 3 - parts.length)).concat(parts),
      alias: isName(alias) && alias.kind !== "keyword" ? nameOf(alias) : parts.at(-1),
    });
  });
  return tables;
}

async function candidates(qualifier, wantsTable, tables, { catalog, database }) {
  const columns = (of) => (wantsTable ? [] : of.map((table) => table.path));
  let paths = [...columns(tables), [catalog, database], [catalog]];
  if (qualifier.length) paths = [...columns(tables.filter((t) => same(t.alias, qualifier.at(-1)))), [catalog, ...qualifier], qualifier];
  const names = (await Promise.all(paths.map(under))).flat();
  if (qualifier.length) return names;
  const calls = (await orNothing(functions())).filter((f) => /^\w+$/.test(f.name) && (!wantsTable || f.kind === "table"))
    .map((f) => ({ label: f.name, text: `${f.name}(`, note: "function" }));
  if (!wantsTable) return [...names, ...[...keywords()].map((word) => ({ label: word, text: word, note: "keyword" })), ...calls];
  const databases = (await orNothing(children([catalog]))).filter((d) => d.name !== database).slice(0, 20);
  const elsewhere = await Promise.all(databases.map(async (d) =>
    (await under([catalog, d.name])).map((t) => ({ ...t, text: `${quoteName(d.name)}.${t.text}`, note: `in ${d.name}` }))));
  return [...names, ...elsewhere.flat(), ...calls];
}

/** Resolves to the stretch to replace, and {label, text, note} for each choice. */
export async function complete(sql, caret, state) {
  const all = tokenize(sql), current = all.find((t) => t.start < caret && caret <= t.end);
  if (["string", "comment", "number"].includes(current?.kind)) return { choices: [] };
  const [from, to] = isName(current) ? [current.start, current.kind === "quoted" && current.text.endsWith(current.text[0]) ? current.end : caret] : [caret, caret];
  const typed = from < caret ? nameOf({ ...current, text: sql.slice(from, caret) }).toLowerCase() : "";
  const tokens = all.filter((t) => !isBlank(t));
  const start = tokens.findLast((t) => t.text === ";" && t.end <= from)?.end ?? 0;
  const end = tokens.find((t) => t.text === ";" && t.start >= caret)?.start ?? sql.length;
  const statement = tokens.filter((t) => t.start >= start && t.end <= end);
  const before = statement.filter((t) => t.end <= from), qualifier = [];
  while (before.at(-1)?.text === "." && isName(before.at(-2))) qualifier.unshift(nameOf(before.splice(-2)[0]));
  const found = await candidates(qualifier, beforeTable.has(before.at(-1)?.text.toUpperCase()), tablesOf(statement, state), state);
  const choices = new Map(found.filter((c) => c.label.toLowerCase().startsWith(typed)).map((c) => [c.text, c]));
  return { from, to, isWhole: found.some((c) => same(c.label, typed)), choices: [...choices.values()].slice(0, maxChoices) };
}
