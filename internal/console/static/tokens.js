// Cuts SQL into tokens, for colours and completion. The server's parser decides what runs.
import { server } from "./api.js";

const unreserved = `ADD ALTER ANALYZE BY CALL CATALOG CATALOGS COLUMN COMMENT CREATE DATABASE DATABASES DELETE DESCRIBE DROP ENFORCED EXISTS
  EXPLAIN FILTER FIRST FUNCTIONS IF INSERT INTERVAL KEY LAST MATCHED MERGE NULLS OF OPTIONS OVER OVERWRITE PARTITION PARTITIONED PRIMARY
  RENAME REPLACE RESET ROWS SET SHOW TABLE TABLES TRUNCATE UPDATE USE VALUES VERSION VIEW VIEWS
  ARRAY BIGINT BLOB BOOLEAN BYTES DATE DECIMAL DOUBLE FLOAT INT MAP ROW SMALLINT STRING TIMESTAMP TINYINT VARCHAR VARIANT`.split(/\s+/);

let known;
export const keywords = () => (known ??= new Set([...server.keywords, ...unreserved]));

const pattern = new RegExp([
  /(?<comment>--[^\n]*|\/\*[^]*?(?:\*\/|$))/,
  /(?<string>(?:'[^']*(?:'|$))+)/,
  /(?<quoted>(?:"[^"]*(?:"|$))+|(?:`[^`]*(?:`|$))+)/,
  /(?<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)/,
  /(?<word>[\p{L}_][\p{L}\p{N}\p{M}_$]*)/u,
  /(?<space>\s+)/,
  /(?<symbol>[^])/,
].map((part) => part.source).join("|"), "gu");

/** Returns {kind, text, start, end} for every stretch of sql. */
export function tokenize(sql) {
  return Array.from(sql.matchAll(pattern), ({ 0: text, index: start, groups }) => {
    let kind = Object.keys(groups).find((name) => groups[name] !== undefined);
    const end = start + text.length;
    if (kind === "word" && sql[start - 1] !== "." && keywords().has(text.toUpperCase())) kind = "keyword";
    else if (kind === "word" && sql[end] === "(") kind = "function";
    return { kind, text, start, end };
  });
}

export const isBlank = (token) => token.kind === "space" || token.kind === "comment";

export const isName = (token) => ["word", "keyword", "function", "quoted"].includes(token?.kind);

export function nameOf({ kind, text }) {
  if (kind !== "quoted") return text;
  const quote = text[0];
  return text.slice(1, text.length > 1 && text.endsWith(quote) ? -1 : undefined).replaceAll(quote + quote, quote);
}

/** Returns where in sql the "line 2, column 5" of an error is, or null. Columns count code points. */
export function errorOffset(sql, message) {
  const [, line, column] = /\bline (\d+), column (\d+)/.exec(message) ?? [];
  const lines = sql.split("\n");
  if (!line || line < 1 || line > lines.length) return null;
  return lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0) + [...lines[line - 1]].slice(0, column - 1).join("").length;
}
