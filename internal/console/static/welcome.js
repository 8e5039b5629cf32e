// What to try, before the first result.
import { server } from "./api.js";
import { children, tableName } from "./catalog.js";
import { fill, h } from "./dom.js";

const demo = [
  ["Sum up the orders", "A table with a primary key, merged as it is read.",
    "SELECT country, count(*) AS orders, sum(amount) AS total\nFROM demo.orders\nGROUP BY country\nORDER BY total DESC;"],
  ["Look at pictures", "Blobs load as they come into sight.", "SELECT * FROM demo.images;"],
  ["See the table's history", "Every commit is a snapshot that you can query.", 'SELECT * FROM demo."orders$snapshots";'],
  ["Follow changes live", "Change a row in another tab, and watch it arrive.", "SELECT * FROM paimon_follow('demo.orders')\nWHERE id <= 5;"],
];

const firstTable = ["Make a table", "With a primary key, an insert replaces the row.", `CREATE TABLE IF NOT EXISTS notes (id INT, note STRING, PRIMARY KEY (id) NOT ENFORCED);
INSERT INTO notes VALUES (1, 'hello'), (2, 'world');
SELECT * FROM notes ORDER BY id;`];

const anywhere = [
  ["Try an expression", "A query needs no table.", "SELECT now() AS now, [1, 2, 3] AS list, 0.1 + 0.2 AS exact;"],
  ["List the functions", "Each has a line that says what it does.", "SHOW FUNCTIONS;"],
];

async function suggestions() {
  const { catalog } = server.state;
  const databases = (await children([catalog])).map((d) => d.name);
  if (databases.includes("demo") && (await children([catalog, "demo"])).filter((t) => ["orders", "images"].includes(t.name)).length === 2) return { ideas: demo };
  for (const database of databases.slice(0, 20)) {
    const [table] = await children([catalog, database]);
    if (!table) continue;
    const name = tableName([catalog, database, table.name]);
    return { ideas: [["Look at a table", "Or pick another in the catalog.", `SELECT * FROM ${name} LIMIT 1000;`], ["See its columns", "Their types, keys and comments.", `DESCRIBE ${name};`], ...anywhere] };
  }
  return { ideas: server.mayWrite ? [firstTable, ...anywhere] : anywhere, isEmpty: databases.length <= 20 };
}

export function welcome(run) {
  const element = h("div", { class: "welcome" });
  suggestions().catch(() => ({ ideas: anywhere })).then(({ ideas, isEmpty }) => fill(element,
    h("h1", null, isEmpty ? "No tables yet" : "Something to try"),
    isEmpty && server.mayWrite && h("p", { class: "muted" }, "Load a CSV file or a folder of pictures with ", h("code", null, "flightd import"), ", or start here."),
    h("div", { class: "ideas" }, ideas.map(([title, note, sql]) =>
      h("button", { class: "card", onclick: () => run(sql) }, h("strong", null, title), h("span", { class: "muted" }, note), h("code", null, sql.replaceAll("\n", " ")))))));
  return element;
}
