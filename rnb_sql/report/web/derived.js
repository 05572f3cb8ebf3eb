// Works out a derived column's tree as sql/derived.py does. docs/derived.md says what each operation means.
// A value is null, a number (1 or 0 for true or false, and seconds since 1970 for a date) or text that is not empty.

// `valueOf` gives the value of a column's node.
const workedOut = (() => {
  const SECONDS_IN = { second: 1, minute: 60, hour: 3600, day: 86400 };
  const LARGEST_LOG = 69;
  const LARGEST_WHOLE = 1e15;

  const bounded = (number) => (Math.abs(number) < 1e-30 ? 0 : Math.abs(number) < 1e30 ? number : null);
  const present = (values) => values.filter((value) => value !== null);
  const trimmed = (text) => text.replace(/^ +| +$/g, "");
  const characters = (text, start, end) => [...text].slice(start, end).join("");
  const moment = (seconds) => new Date(seconds * 1000);
  const year = (seconds) => moment(seconds).getUTCFullYear();
  const month = (seconds) => moment(seconds).getUTCMonth() + 1;
  const quarter = (seconds) => Math.ceil(month(seconds) / 3);

  function power(base, exponent) {
    if (base === 0) return exponent < 0 ? null : Number(exponent === 0);
    if (base < 0 && !Number.isInteger(exponent)) return null;
    const logSize = exponent * Math.log(Math.abs(base));
    return logSize <= -LARGEST_LOG ? 0 : logSize < LARGEST_LOG ? base ** exponent : null;
  }

  function round(number, decimals) {
    const [size, scale] = [Math.abs(number), Number(`1e${Math.abs(decimals)}`)];
    const rounded = decimals > 0 ? Math.floor(size * scale + 0.5) / scale : Math.floor(size / scale + 0.5) * scale;
    return Math.sign(number) * rounded;
  }

  function dateDiff(unit, start, end) {
    if (unit === "week") return Math.trunc(dateDiff("day", start, end) / 7);
    if (unit in SECONDS_IN) return Math.floor(end / SECONDS_IN[unit]) - Math.floor(start / SECONDS_IN[unit]);
    const years = year(end) - year(start);
    if (unit === "year") return years;
    return unit === "month" ? 12 * years + month(end) - month(start) : 4 * years + quarter(end) - quarter(start);
  }

  function like(text, pattern) {
    const parts = [...pattern].map((each) => ({ "%": ".*", _: "." })[each] ?? `\\u{${each.codePointAt(0).toString(16)}}`);
    return new RegExp(`^${parts.join("")}$`, "su").test(text);
  }

  function toNumber(value) {
    if (typeof value === "number") return value;
    return /^ *[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)? *$/i.test(value) ? bounded(Number(value)) : null;
  }

  function toText(value) {
    if (typeof value === "string") return value;
    return Number.isInteger(value) && Math.abs(value) < LARGEST_WHOLE ? String(value) : null;
  }

  function firstMet(...values) {
    const place = values.findIndex((value, index) => index % 2 === 0 && index < values.length - 1 && value === 1);
    return values.at(place < 0 ? -1 : place + 1);
  }

  // These can give a value when an argument is missing. All the others then give null.
  const WITH_MISSING = {
    is_null: (value) => value === null,
    and: (...tests) => (tests.includes(0) ? 0 : tests.includes(null) ? null : 1),
    or: (...tests) => (tests.includes(1) ? 1 : tests.includes(null) ? null : 0),
    case: firstMet,
    coalesce: (...values) => present(values)[0] ?? null,
    nullif: (value, other) => (value === other ? null : value),
    least: (...values) => (present(values).length ? Math.min(...present(values)) : null),
    greatest: (...values) => (present(values).length ? Math.max(...present(values)) : null),
    concat: (...texts) => present(texts).join(""),
  };
  const STRICT = {
    "+": (left, right) => left + right,
    "-": (left, right) => left - right,
    "*": (left, right) => left * right,
    "/": (left, right) => (right ? left / right : null),
    "%": (left, right) => (right && Math.abs(left) < LARGEST_WHOLE ? left - right * Math.trunc(left / right) : null),
    "=": (left, right) => left === right,
    "<>": (left, right) => left !== right,
    "<": (left, right) => left < right,
    "<=": (left, right) => left <= right,
    ">": (left, right) => left > right,
    ">=": (left, right) => left >= right,
    "||": (...texts) => texts.join(""),
    in: (value, ...options) => options.includes(value),
    not: (test) => !test,
    negate: (number) => -number,
    abs: Math.abs,
    floor: Math.floor,
    ceil: Math.ceil,
    ln: (number) => (number > 0 ? Math.log(number) : null),
    sqrt: (number) => (number >= 0 ? Math.sqrt(number) : null),
    power,
    round,
    date_diff: dateDiff,
    year,
    quarter,
    month,
    day: (seconds) => moment(seconds).getUTCDate(),
    dayofweek: (seconds) => moment(seconds).getUTCDay(),
    isodow: (seconds) => moment(seconds).getUTCDay() || 7,
    hour: (seconds) => moment(seconds).getUTCHours(),
    minute: (seconds) => moment(seconds).getUTCMinutes(),
    lower: (text) => text.replace(/[A-Z]/g, (letter) => letter.toLowerCase()),
    upper: (text) => text.replace(/[a-z]/g, (letter) => letter.toUpperCase()),
    trim: trimmed,
    length: (text) => [...text].length,
    left: (text, count) => characters(text, 0, count),
    right: (text, count) => characters(text, -count),
    substring: (text, start, count) => characters(text, start - 1, start - 1 + count),
    like,
    contains: (text, part) => text.includes(part),
    starts_with: (text, part) => text.startsWith(part),
    ends_with: (text, part) => text.endsWith(part),
    to_number: toNumber,
    to_text: toText,
    to_date: (seconds) => Math.floor(seconds / SECONDS_IN.day) * SECONDS_IN.day,
  };

  function valueIn(node, valueOf) {
    if (node.node === "constant") return node.value;
    if (node.node === "day") return Date.parse(node.value) / 1000;
    if (node.node === "column") {
      const value = valueOf(node);
      return typeof value === "number" ? bounded(value) : typeof value === "string" ? trimmed(value) : value;
    }
    const values = node.arguments.map((argument) => evaluate(argument, valueOf));
    if (node.name in WITH_MISSING) return WITH_MISSING[node.name](...values);
    return values.includes(null) ? null : STRICT[node.name](...values);
  }

  function evaluate(node, valueOf) {
    const value = valueIn(node, valueOf);
    return value === "" ? null : typeof value === "boolean" ? Number(value) : value;
  }

  return evaluate;
})();
