// A table's page. Everything on it comes from SQL, so it shows what the user may read and no more.
import { quoteName, quoteText, query, records, server } from "./api.js";
import { errorBox, fill, h } from "./dom.js";
import { count, plural } from "./format.js";
import { resultGrid } from "./grid.js";
import { bucketPictures, totals } from "./levels.js";
import { choice, empty, list, note } from "./parts.js";
import { href } from "./router.js";

const PREVIEW_ROWS = 100;
const LISTED_SNAPSHOTS = 500;

export const tablePage = { name: "table", render };

const tabs = { Schema: schemaTab, Preview: previewTab, History: historyTab, Files: filesTab };

// After the table's name the address has a tab and a version: nothing, a snapshot's id, or "tag:" and a name.
async function render([catalog, database, name, tab, version = ""], signal) {
  const table = {
    signal, version,
    name: (suffix = "") => quoteName(catalog, database, name + suffix),
    href: (...parts) => href("table", catalog, database, name, ...parts),
    branchHref: (branch) => href("table", catalog, database, `${name.split("$")[0]}$branch_${branch}`),
    records: (sql) => records(sql, { signal }),
  };
  const [columns, definition] = await Promise.all([
    table.records(`DESCRIBE ${table.name()}`), query(`SHOW CREATE TABLE ${table.name()}`, { signal }),
  ]);
  Object.assign(table, { columns, definition: definition.rows[0][0] });
  // Views, and tables of plain files, have no snapshots.
  const kind = table.definition.startsWith("CREATE VIEW") ? "view" : /^ {2}'type' = '(format|object)-table',?$/m.exec(table.definition)?.[1].concat(" table");
  if (!kind) [table.schema] = await table.records(`SELECT * FROM ${table.name("$schemas")} ORDER BY schema_id DESC LIMIT 1`);
  const labels = Object.keys(tabs).slice(0, kind ? 2 : 4);
  const shown = labels.find((label) => label.toLowerCase() === tab) ?? labels[0];
  const body = h("div", { class: "stack" }, empty("Loading…"));
  tabs[shown](table).catch(errorBox).then((content) => fill(body, content));
  return h("div", { class: "page table-page" },
    h("header", null,
      h("div", { class: "toolbar" },
        h("h1", null, h("span", { class: "muted" }, server.catalogs.length > 1 && `${catalog}.`, `${database}.`), name),
        h("span", { class: "badge" }, kind ?? (columns.some(isKey) ? "primary-key table" : "append table"))),
      table.schema?.comment && note(table.schema.comment)),
    h("nav", { class: "tabs", "aria-label": "Parts of the table" }, labels.map((label) =>
      h("a", { href: table.href(label.toLowerCase(), version), "aria-current": label === shown && "page" }, label))),
    body);
}

const isKey = (column) => column.primary_key === "true";
const code = (text) => h("code", null, text);
const badge = (isShown, text) => isShown && h("span", { class: "badge" }, text);
const section = (heading, items, columns) => [h("h2", null, heading), items.length ? list(items, columns) : note("None.")];

async function schemaTab({ columns, schema, definition }) {
  return [
    section("Columns", columns, [
      ["Name", (column) => column.name, "wraps"],
      ["Type", (column) => code(column.nullable === "true" ? column.type : `${column.type} NOT NULL`), "wraps"],
      ["Key", (column) => [badge(isKey(column), "primary"), badge(column.partition_key === "true", "partition")]],
      ["Comment", (column) => column.comment, "wraps"],
    ]),
    schema && section("Options", Object.entries(JSON.parse(schema.options) ?? {}), [
      ["Option", ([key]) => code(key), "wraps"], ["Value", ([, value]) => code(value), "wraps"],
    ]),
    h("h2", null, "Definition"), h("pre", { class: "card wraps" }, definition),
  ];
}

// VERSION AS OF would take a tag that is named like the snapshot's id.
function asOf({ version }) {
  if (version.startsWith("tag:")) return `VERSION AS OF ${quoteText(version.slice(4))}`;
  if (!/^\d*$/.test(version)) throw new Error(`${version} is neither a snapshot's id nor "tag:" and a name.`);
  return version && `/*+ OPTIONS('scan.snapshot-id' = '${version}') */`;
}

const snapshotsOf = (table, limit) => table.records(`SELECT snapshot_id, schema_id, commit_kind, commit_time, total_record_count, delta_record_count
  FROM ${table.name("$snapshots")} ORDER BY snapshot_id DESC LIMIT ${limit}`);
const tagsOf = (table) => table.records(`SELECT * FROM ${table.name("$tags")} ORDER BY snapshot_id DESC, tag_name`);

async function versionChoice(table, tab) {
  const [snapshots, tags] = await Promise.all([snapshotsOf(table, LISTED_SNAPSHOTS), tagsOf(table)]);
  const versions = new Map([
    ["", "Latest"],
    ...tags.map((tag) => [`tag:${tag.tag_name}`, `Tag ${tag.tag_name}`]),
    ...snapshots.map((each) => [each.snapshot_id, `${each.snapshot_id} · ${each.commit_kind} · ${each.commit_time.slice(0, 19)}`]),
  ]);
  if (!versions.has(table.version)) versions.set(table.version, table.version);
  return choice("Snapshot", [...versions], table.version, (version) => (location.hash = table.href(tab, version)));
}

async function previewTab(table) {
  const [menu, content] = await Promise.all([
    table.schema && versionChoice(table, "preview"),
    query(`SELECT * FROM ${table.name()} ${asOf(table)} LIMIT ${PREVIEW_ROWS}`, { signal: table.signal })
      .then((result) => h("div", { class: "preview" }, resultGrid(result).element), errorBox),
  ]);
  return [h("div", { class: "toolbar" }, menu, note(`Up to ${PREVIEW_ROWS} rows.`)), content];
}

async function historyTab(table) {
  const [snapshots, tags, branches] = await Promise.all([
    snapshotsOf(table, server.maxRows), tagsOf(table), table.records(`SELECT * FROM ${table.name("$branches")}`),
  ]);
  const links = (version) => ["Preview", "Files"].map((tab) => h("a", { href: table.href(tab.toLowerCase(), version) }, tab));
  const number = (heading, column) => [heading, (row) => row[column] && count(row[column]), "number"];
  const committed = ["Committed (UTC)", (row) => row.commit_time.slice(0, 19), "unbroken"];
  return [
    section("Tags", tags, [
      ["Tag", (tag) => tag.tag_name, "wraps"], ["Snapshot", (tag) => tag.snapshot_id], committed, number("Records", "record_count"),
      ["", (tag) => links(`tag:${tag.tag_name}`), "number"],
    ]),
    branches.length > 0 && section("Branches", branches, [
      ["Branch", (branch) => h("a", { href: table.branchHref(branch.branch_name) }, branch.branch_name), "wraps"],
    ]),
    section("Snapshots", snapshots, [
      ["Snapshot", (row) => row.snapshot_id], ["Kind", (row) => row.commit_kind], committed, number("Records", "total_record_count"),
      number("Change", "delta_record_count"), number("Schema", "schema_id"), ["", (row) => links(row.snapshot_id), "number"],
    ]),
  ];
}

async function filesTab(table) {
  const partitionKeys = JSON.parse(table.schema.partition_keys) ?? [];
  const keys = (JSON.parse(table.schema.primary_keys) ?? []).filter((key) => !partitionKeys.includes(key));
  const keyTypes = keys.map((key) => table.columns.find((column) => column.name === key).type);
  const from = `${table.name("$files")} ${asOf(table)}`;
  const pictures = h("div", { class: "stack" });
  let newest;
  async function show(partition) {
    const asked = (newest = table.records(`SELECT "partition", bucket, level, file_path, record_count, file_size_in_bytes, min_key, max_key,
      creation_time, "deleteRowCount" AS deletes, count(*) OVER () AS total FROM ${from} WHERE strpos("partition", ${quoteText(partition)}) > 0
      ORDER BY "partition", bucket, min_sequence_number, creation_time`));
    const content = await asked.then((files) => [
      note(totals(files).join(", "), keys.length ? `. Keys are (${keys.join(", ")}); a read merges the files that overlap.` : ".",
        files[0]?.total > files.length && ` These are the first of ${plural(files[0].total, "file")}, so the last bucket may lack some.`),
      bucketPictures(files, keyTypes),
    ]).catch(errorBox);
    if (asked === newest) fill(pictures, content);
  }
  const [menu] = await Promise.all([versionChoice(table, "files"), show("")]);
  const filter = h("input", { type: "search", placeholder: "Find partitions", "aria-label": "Find partitions", onchange: () => show(filter.value) });
  return [h("div", { class: "toolbar" }, menu, partitionKeys.length > 0 && filter), pictures];
}
