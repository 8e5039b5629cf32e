// The axes of a chart. Each has `at`, which places a value along 0..1, and `ticks` of {value, label}.

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const MONTH = 30.4 * DAY;
const FIRST_MONDAY = 4 * DAY;
const CLOCK_STEPS = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...[1, 2, 5, 15, 30].map((n) => n * SECOND),
  ...[1, 2, 5, 15, 30].map((n) => n * MINUTE),
  ...[1, 3, 6, 12].map((n) => n * HOUR),
  ...[1, 2, 7, 14].map((n) => n * DAY),
];

// Halves keep the difference of two huge values finite.
const between = (low, high) => (value) => (value / 2 - low / 2) / (high / 2 - low / 2);

// The least of 1, 2 and 5 times a power of ten that is at least `size`.
function roundStep(size) {
  const power = 10 ** Math.floor(Math.log10(size));
  return power * [1, 2, 5, 10].find((n) => n * power >= size * 0.999);
}

function multiples(step, low, high) {
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, i) => (first + i) * step + 0);
}

// Spans low..high, widened to round numbers, with about `count` ticks.
export function numberAxis(low, high, count, isWhole) {
  const size = Math.max(Math.abs(low), Math.abs(high));
  if (high - low <= Math.max(size * 1e-13, 1e-300)) {
    const margin = size > 1e-290 ? size / 10 : 1;
    [low, high] = [low - margin, high + margin];
  }
  const step = Math.max(roundStep(high / count - low / count), isWhole ? 1 : 0);
  low = Math.max(Math.floor(low / step) * step, -Number.MAX_VALUE);
  high = Math.min(Math.ceil(high / step) * step, Number.MAX_VALUE);
  const notation = size >= 1e15 || step < 1e-6 ? "scientific" : step >= 1000 ? "compact" : "standard";
  const { format } = new Intl.NumberFormat("en", { notation, maximumSignificantDigits: 15, useGrouping: "min2" });
  return { at: between(low, high), ticks: multiples(step, low, high).map((value) => ({ value, label: format(value) })) };
}

// Spans milliseconds since 1970, with ticks at round times of UTC.
export function timeAxis(low, high, count, isDate) {
  if (low === high) [low, high] = [low - DAY, high + DAY];
  const least = Math.max((high - low) / count, isDate ? DAY : 1);
  const step = CLOCK_STEPS.find((each) => each >= least);
  return { at: between(low, high), ticks: step ? clockTicks(step, low, high) : monthTicks(least / MONTH, low, high) };
}

function clockTicks(step, low, high) {
  const origin = step >= 7 * DAY ? FIRST_MONDAY : 0;
  return multiples(step, low - origin, high - origin).map((offset) => {
    const value = origin + offset;
    const [day, time] = new Date(value).toJSON().split("T");
    return { value, label: value % DAY === 0 ? day : time.slice(0, step < SECOND ? 12 : step < MINUTE ? 8 : 5) };
  });
}

function monthTicks(least, low, high) {
  const step = [1, 2, 3, 6, 12].find((months) => months >= least) ?? 12 * roundStep(least / 12);
  const monthOf = (ms) => new Date(ms).getUTCFullYear() * 12 + new Date(ms).getUTCMonth();
  return multiples(step, monthOf(low - 1) + 1, monthOf(high)).map((month) => {
    const value = new Date(0).setUTCFullYear(0, month);
    const day = new Date(value).toJSON().split("T")[0];
    return { value, label: day.slice(0, step < 12 ? -3 : -6) };
  });
}

// Gives each label an equal band; its value is its index.
export function categoryAxis(labels, count) {
  const step = Math.ceil(labels.length / count);
  return {
    at: between(-0.5, labels.length - 0.5),
    ticks: multiples(step, 0, labels.length - 1).map((value) => ({ value, label: labels[value] })),
  };
}
