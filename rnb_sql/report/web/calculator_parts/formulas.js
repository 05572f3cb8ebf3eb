// Derived columns, worked out from typed values. It mirrors evaluation/formulas.py.

const formulas = new Map(model.formulas.map((formula) => [formula.name, formula]));

// The columns, with its raw ones in place of each that is derived.
function sourcesOf(columns) {
  return [...new Set(columns.flatMap((column) => formulas.get(column)?.sources.map((reader) => reader.column) ?? column))];
}

// The text of a raw column, or the value of a derived one as it would be typed.
function textIn(values, column) {
  if (!formulas.has(column)) return values.get(column);
  const { tree, sources, is_date } = formulas.get(column);
  if (sources.some((reader) => isStray(reader, values.get(reader.column)))) return model.unseen;
  const value = workedOut(tree, ({ name }) => sourceValue(sources.find((reader) => reader.column === name), values.get(name)));
  if (value === null) return "";
  return is_date ? dateText(value * 1000) : String(value);
}

// Whether a number, or true or false, is something else, and is not simply missing.
const isStray = (reader, text) => ["number", "word"].includes(reader.form) && readText(text, reader) === UNREADABLE;

function sourceValue(reader, text) {
  const value = text === model.unseen ? MISSING : readText(text, reader);
  if (value === MISSING || value === UNREADABLE) return null;
  return reader.form === "date" ? Math.round((value * DAY) / 1000) : value;
}

const dateText = (time) => new Date(time).toISOString().slice(0, "2000-01-01".length);
