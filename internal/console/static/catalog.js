// The names that the tree and completion share. Each list is fetched once, until the catalog may have changed.
import { call, events, quoteName, records, server } from "./api.js";

const lists = new Map();
events.addEventListener("changed", () => lists.clear());

function cached(path, fetch) {
  const key = JSON.stringify(path);
  if (!lists.has(key)) {
    lists.set(key, fetch());
    lists.get(key).catch(() => lists.delete(key));
  }
  return lists.get(key);
}

/** Lists what is in [], [catalog], [catalog, database] or [catalog, database, table], as {name, isView, type}. */
export function children(path) {
  const [catalog, database] = path;
  if (!path.length) return Promise.resolve(server.catalogs.map((name) => ({ name })));
  return cached(path, () => (path.length < 3 ? call("names", { catalog, database }) : records(`DESCRIBE ${quoteName(...path)}`)));
}

export const functions = () => cached("functions", () => records("SHOW FUNCTIONS"));

/** Spells a table's path, with its catalog only if there are several. */
export const tableName = (path) => quoteName(...path.slice(server.catalogs.length > 1 ? 0 : 1));
