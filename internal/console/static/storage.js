// What the browser remembers. Where its storage is off or full, that lasts until the page is left.

const unsaved = new Map();

export function recall(key, fallback) {
  if (unsaved.has(key)) return unsaved.get(key) ?? fallback;
  try {
    return JSON.parse(localStorage.getItem(`flightd.${key}`)) ?? fallback;
  } catch {
    return fallback;
  }
}

/** Remembers a value, or forgets it if it is null. */
export function remember(key, value) {
  try {
    if (value === null) localStorage.removeItem(`flightd.${key}`);
    else localStorage.setItem(`flightd.${key}`, JSON.stringify(value));
    unsaved.delete(key);
  } catch {
    unsaved.set(key, value);
  }
}
