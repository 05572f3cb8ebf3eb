// Reads TOML. A table becomes a Map, so that no column's name can mean anything to JavaScript.

// A number or a date as it was written, since a double would change some of them.
class Literal {
  constructor(text) {
    this.text = text;
  }
  get isDate() {
    return /^\d{4}-\d\d-\d\d/.test(this.text);
  }
  get number() {
    return Number(this.text.replaceAll("_", ""));
  }
}

class SpecError extends Error {}

const ESCAPES = { b: "\b", t: "\t", n: "\n", f: "\f", r: "\r", '"': '"', "\\": "\\" };
const DATE = /\d{4}-\d\d-\d\d([Tt ]\d\d:[\d:.]+([Zz]|[+-]\d\d:\d\d)?)?/y;
const DIGITS = String.raw`\d(_?\d)*`;
const PREFIXED = String.raw`0x[\da-fA-F](_?[\da-fA-F])*|0o[0-7](_?[0-7])*|0b[01](_?[01])*`;
const DECIMAL = String.raw`(0|[1-9](_?\d)*)(\.${DIGITS})?([eE][+-]?${DIGITS})?`;
const NUMBER = new RegExp(`${PREFIXED}|[+-]?(inf|nan|${DECIMAL})`, "y");
const CONTROL = /[\0-\x08\x0b-\x1f\x7f]/; // which leaves the tab and the line feed
const MAX_DEPTH = 20;

class TomlReader {
  constructor(text) {
    this.text = text.replaceAll("\r\n", "\n");
    this.place = 0;
  }

  document() {
    this.refuseControlCharacters();
    const root = new Map();
    let table = root;
    for (this.skipBlankLines(); this.place < this.text.length; this.skipBlankLines()) {
      if (this.take(/\[\[/y)) table = this.appendedTable(root);
      else if (this.take(/\[/y)) table = this.headedTable(root);
      else this.pair(table, 0);
      this.expect(/[ \t]*(#[^\n]*)?(\n|$)/y, "the end of the line");
    }
    return root;
  }

  // If lines ended in a bare carriage return, a first comment would take in the whole file.
  refuseControlCharacters() {
    const found = this.text.search(CONTROL);
    if (found < 0) return;
    this.place = found;
    this.fail("there is a control character, or a line ends in a bare carriage return");
  }

  headedTable(root) {
    const table = this.tableAt(root, this.keys());
    this.expect(/\]/y, "]");
    return table;
  }

  appendedTable(root) {
    const keys = this.keys(),
      last = keys.pop(),
      parent = this.tableAt(root, keys);
    this.expect(/\]\]/y, "]]");
    if (!parent.has(last)) parent.set(last, []);
    if (!Array.isArray(parent.get(last))) this.fail(`${last} is given twice`);
    parent.get(last).push(new Map());
    return parent.get(last).at(-1);
  }

  tableAt(table, keys) {
    if (keys.length > MAX_DEPTH) this.fail("the tables are nested too deeply");
    for (const key of keys) {
      if (!table.has(key)) table.set(key, new Map());
      table = table.get(key);
      if (Array.isArray(table)) table = table.at(-1);
      if (!(table instanceof Map)) this.fail(`${key} is given twice`);
    }
    return table;
  }

  pair(table, depth) {
    const keys = this.keys(),
      last = keys.pop(),
      parent = this.tableAt(table, keys);
    this.expect(/=[ \t]*/y, "=");
    if (parent.has(last)) this.fail(`${last} is given twice`);
    parent.set(last, this.value(depth));
  }

  keys() {
    const keys = [];
    do {
      this.take(/[ \t]*/y);
      keys.push(this.string() ?? this.expect(/[\w-]+/y, "a key")[0]);
      this.take(/[ \t]*/y);
    } while (this.take(/\./y));
    return keys;
  }

  value(depth) {
    if (depth > MAX_DEPTH) this.fail("the lists are nested too deeply");
    if (this.take(/\[/y)) return this.list(depth + 1);
    if (this.take(/\{/y)) return this.inlineTable(depth + 1);
    const truth = this.take(/true|false/y);
    if (truth) return truth[0] === "true";
    return this.string() ?? new Literal((this.take(DATE) ?? this.expect(NUMBER, "a value"))[0]);
  }

  list(depth) {
    const values = [];
    this.separated(/\]/y, () => values.push(this.value(depth)));
    return values;
  }

  inlineTable(depth) {
    const table = new Map();
    this.separated(/\}/y, () => this.pair(table, depth));
    return table;
  }

  separated(end, readItem) {
    for (this.skipBlankLines(); !this.take(end); this.skipBlankLines()) {
      readItem();
      this.skipBlankLines();
      if (this.take(end)) return;
      this.expect(/,/y, "a comma");
    }
  }

  string() {
    const basic =
      this.take(/"""\n?((?:\\[^]|[^\\])*?"{0,2})"""/y) ?? this.take(/"((?:\\.|[^"\\\n])*)"/y);
    if (basic) return this.unescaped(basic[1]);
    return (this.take(/'''\n?([^]*?'{0,2})'''/y) ?? this.take(/'([^'\n]*)'/y))?.[1];
  }

  unescaped(text) {
    return text.replace(/\\([ \t]*\n[ \t\n]*|u[\da-fA-F]{4}|U00[\da-fA-F]{6}|[^])/g, (_, code) => {
      if (code.includes("\n")) return "";
      const point = code.length > 1 ? parseInt(code.slice(1), 16) : Infinity;
      const isSurrogate = point >= 0xd800 && point <= 0xdfff;
      if (point <= 0x10ffff && !isSurrogate) return String.fromCodePoint(point);
      return ESCAPES[code] ?? this.fail(`\\${code} is not an escape`);
    });
  }

  skipBlankLines() {
    while (this.take(/[ \t\n]+|#[^\n]*/y));
  }

  take(pattern) {
    pattern.lastIndex = this.place;
    const match = pattern.exec(this.text);
    if (match) this.place = pattern.lastIndex;
    return match;
  }

  expect(pattern, what) {
    return this.take(pattern) ?? this.fail(`expected ${what}`);
  }

  fail(problem) {
    const line = this.text.slice(0, this.place).split("\n").length;
    throw new SpecError(`It is not valid TOML: in line ${line}, ${problem}.`);
  }
}

function decoded(bytes) {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new SpecError("It is not UTF-8 text.");
  }
}

const readToml = text => new TomlReader(text).document();
