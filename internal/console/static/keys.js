// Reads the keys that $files spells as "[1, a]", and orders them as the table does.

const DAY_MS = 86_400_000;

const isText = (type) => /^(STRING|VARCHAR|CHAR|BYTES|BINARY|VARBINARY)/.test(type);
const isBinary = (type) => /^(BYTES|BINARY|VARBINARY)/.test(type);

// Whether the text of any such key gives its order. Text may hold the separator,
// so only one such column can be told from the rest, and bytes lose what is not UTF-8.
export function isExact(types, keys) {
  if (types.some(isBinary) && keys.some((key) => key.includes("\ufffd"))) return false;
  return types.filter(isText).length < 2 || keys.every((key) => key.split(", ").length === types.length);
}

// Returns a key's `values`, which give its order, and its `text` for people.
export function readKey(types, spelled) {
  const parts = spelled.slice(1, -1).split(", ");
  const spare = parts.length - types.length;
  if (spare > 0) {
    const at = types.findLastIndex(isText);
    parts.splice(at, spare + 1, parts.slice(at, at + spare + 1).join(", "));
  }
  return {
    values: parts.map((part, i) => valueOf(types[i], part)),
    text: parts.map((part, i) => textOf(types[i], part)).join(", "),
  };
}

function valueOf(type, part) {
  // The decimals of a column have one scale, so their digits order them.
  if (/^(TINYINT|SMALLINT|INT|BIGINT|DECIMAL|DATE|TIME\b)/.test(type)) return BigInt(part.replace(".", ""));
  return /^(FLOAT|DOUBLE)/.test(type) ? Number(part) : part;
}

function textOf(type, part) {
  if (type.startsWith("DATE")) return new Date(part * DAY_MS).toJSON()?.split("T")[0] ?? part;
  return /^TIME\b/.test(type) ? new Date(Number(part)).toJSON().slice(11, 23) : part;
}

function compareKeys(a, b) {
  for (let i = 0; i < a.values.length; i++) {
    const [x, y] = [a.values[i], b.values[i]];
    const order = typeof x === "string" ? compareText(x, y) : (x > y) - (x < y) || Number.isNaN(x) - Number.isNaN(y);
    if (order) return order;
  }
  return 0;
}

// By code point, as UTF-8 sorts. JavaScript's own order is that of UTF-16.
function compareText(a, b) {
  let i = 0;
  while (i < a.length && a[i] === b[i]) i++;
  return (a.codePointAt(i) ?? -1) - (b.codePointAt(i) ?? -1);
}

// Lays keys along 0..1: a lone integer, decimal or date to scale, any other by its rank.
// Both keep order, so ranges overlap in the picture where they do in the table.
export function keyAxis(keys) {
  const sorted = keys.toSorted(compareKeys);
  const [low, high] = [sorted[0], sorted.at(-1)];
  const ranks = new Map([[low, 0]]);
  for (let i = 1; i < sorted.length; i++) ranks.set(sorted[i], ranks.get(sorted[i - 1]) + Math.sign(compareKeys(sorted[i], sorted[i - 1])));
  const rank = (key) => ranks.get(key);
  const isToScale = low.values.length === 1 && typeof low.values[0] === "bigint";
  const offset = isToScale ? (key) => Number(key.values[0] - low.values[0]) : rank;
  const size = offset(high) + 1;
  return { low, high, isToScale, rank, start: (key) => offset(key) / size, end: (key) => (offset(key) + 1) / size };
}
