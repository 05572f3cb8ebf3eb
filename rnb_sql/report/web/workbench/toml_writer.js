// Writes what toml_reader.js reads.

const LINE_WIDTH = 100;

// JSON's escapes are TOML's too, but JSON leaves the delete character bare.
const tomlString = text => JSON.stringify(text).replaceAll("\x7f", "\\u007f");
const tomlKey = key => (/^[\w-]+$/.test(key) ? key : tomlString(key));

function tomlValue(value) {
  if (value instanceof Literal) return value.text;
  if (Array.isArray(value)) return `[${value.map(tomlValue).join(", ")}]`;
  if (value instanceof Map) {
    const pairs = [...value].map(([key, each]) => `${tomlKey(key)} = ${tomlValue(each)}`);
    return `{ ${pairs.join(", ")} }`;
  }
  return typeof value === "string" ? tomlString(value) : String(value);
}

function tomlPair(key, value) {
  const line = `${tomlKey(key)} = ${tomlValue(value)}`;
  const canBreak = Array.isArray(value) && !(value[0] instanceof Literal);
  if (line.length <= LINE_WIDTH || !canBreak) return line;
  return [`${tomlKey(key)} = [`, ...value.map(each => `  ${tomlValue(each)},`), "]"].join("\n");
}

const isTableList = value =>
  Array.isArray(value) && value.length > 0 && value.every(each => each instanceof Map);

// Tables get headings down to [columns.NAME], and deeper ones are written inline.
function tomlBlocks(table, path, heading) {
  const lines = [],
    nested = [];
  for (const [key, value] of table) {
    const inner = [...path, tomlKey(key)];
    if (value instanceof Map && path.length < 2) {
      nested.push(tomlBlocks(value, inner, `[${inner.join(".")}]`));
    } else if (isTableList(value) && !path.length) {
      nested.push(value.flatMap(each => tomlBlocks(each, inner, `[[${inner[0]}]]`)));
    } else {
      lines.push(tomlPair(key, value));
    }
  }
  const blocks = nested.flat();
  const isImplied = !lines.length && blocks.length && !heading.startsWith("[[");
  return isImplied ? blocks : [[heading, ...lines].join("\n"), ...blocks];
}

const writeToml = (table, comment) => `${tomlBlocks(table, [], `# ${comment}`).join("\n\n")}\n`;
