// Talks to the server.
import { recall } from "./storage.js";

/** Once logged in: user, admin, logins, readOnly, mayWrite, version, catalogs, keywords, maxRows, maxBytes and state. */
export const server = {};

/** Tells of "loggedout", and of "changed" when a statement may have changed the catalog. */
export const events = new EventTarget();

async function post(path, body, signal) {
  let response;
  try {
    response = await fetch(`console/api/${path}`, {
      method: "POST", signal, body: JSON.stringify(body),
      headers: { "Content-Type": "application/json", "Flightd-Console": recall("token", "") },
    });
  } catch (error) {
    throw signal?.aborted ? error : new Error("The server does not answer. Is flightd still running?");
  }
  if (response.ok) return response;
  if (response.status === 401 && path !== "login") events.dispatchEvent(new Event("loggedout"));
  throw Object.assign(new Error((await response.text()).trim()), { status: response.status });
}

export const call = async (path, body = {}) => (await post(path, body)).json();

async function* lines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; !(chunk = await reader.read()).done;) {
    const parts = chunk.value.split("\n");
    parts[0] = rest + parts[0];
    rest = parts.pop();
    yield* parts;
  }
}

/**
 * Runs one statement, and resolves to {sql, columns, rows, follows, capped, affected, seconds, state}.
 *
 * A column is {name, type, kind}, and a kind is number, boolean, time, text, nested or blob. A cell is null or a
 * string, so numbers keep their digits; nested values are JSON. Cells with blobs are objects: see blobs.js.
 * An update has `affected`, and no columns.
 *
 * `state` is the catalog, database and settings to run in. `signal` cancels. `onProgress(result)` is called as rows
 * arrive. Of a followed table the newest rows are kept, and `dropped` counts the others.
 */
export async function query(sql, { state, signal, onProgress } = {}) {
  if (signal?.aborted) throw new Error("Cancelled.");
  const id = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const result = { sql, columns: [], rows: [], dropped: 0 };
  const connection = new AbortController();
  // A query is just hung up on. For what may be a change the server is asked, and says whether it was committed.
  const cancel = async () => {
    const asked = !result.columns.length && await Promise.race([
      call("cancel", { id }).catch(() => null), new Promise((resolve) => setTimeout(resolve, 2000)),
    ]);
    if (!asked?.found) setTimeout(() => connection.abort(), asked ? 200 : 0);
  };
  signal?.addEventListener("abort", cancel);
  const held = { runs: [], bytes: 0 };
  try {
    for await (const line of lines(await post("query", { sql, id, state }, connection.signal))) {
      const { rows, ...facts } = JSON.parse(line);
      Object.assign(result, facts);
      for (const row of rows ?? []) result.rows.push(row);
      if (rows && result.follows) dropOldest(result, held, rows.length, line.length);
      if (!result.done) onProgress?.(result);
    }
  } catch (error) {
    if (!result.done && !(error instanceof TypeError) && !connection.signal.aborted) throw error;
  } finally {
    signal?.removeEventListener("abort", cancel);
  }
  if (result.error) throw new Error(result.error);
  if (result.done) return result;
  const doubt = result.columns.length ? "" : " If the statement was a change, check whether it was committed.";
  throw new Error((signal?.aborted ? "Cancelled." : "The connection broke before the result was complete.") + doubt);
}

function dropOldest(result, held, rows, bytes) {
  held.runs.push({ rows, bytes });
  held.bytes += bytes;
  while (held.runs.length > 1 && (result.rows.length > server.maxRows || held.bytes > server.maxBytes)) {
    const oldest = held.runs.shift();
    result.rows.splice(0, oldest.rows);
    result.dropped += oldest.rows;
    held.bytes -= oldest.bytes;
  }
}

/** Runs a query, and resolves to an object for each row. */
export async function records(sql, options) {
  const { columns, rows } = await query(sql, options);
  return rows.map((row) => Object.fromEntries(columns.map((column, i) => [column.name, row[i]])));
}

/** Spells a dotted name for SQL, in quotes where it needs them. */
export const quoteName = (...parts) => parts.map((part) =>
  /^[a-z_][a-z0-9_]*$/.test(part) && !server.keywords.includes(part.toUpperCase()) ? part : `"${part.replaceAll('"', '""')}"`).join(".");

export const quoteText = (text) => `'${text.replaceAll("'", "''")}'`;
