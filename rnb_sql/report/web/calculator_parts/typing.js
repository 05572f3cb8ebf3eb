// What a person means by the text in a box, and what to tell them about it.

const GROUPED = /^[+-]?[1-9]\d{0,2}([, \u202f])\d{3}(\1\d{3})*(\.\d+)?$/;
// One mark before three digits groups thousands in some countries, and is the decimal mark in others.
const ONE_MARK = /^[+-]?[1-9]\d{0,2}([.,])\d{3}$/;
const ARABIC_DIGITS = /[\u0660-\u0669\u06f0-\u06f9]/g;

// As a file's cell is read: without differences that nobody can see.
const tidied = (text) => text.replaceAll("\u00a0", " ").trim().normalize("NFC");

// The column's own reader, and those of the rules that test it.
function readersOf({ name, reader }) {
  const ofRules = model.rules.flatMap((rule) => rule.when.map((condition) => condition.reader));
  return [...(reader ? [reader] : []), ...ofRules.filter((each) => each.column === name)];
}

// The text to score, or the problem that stops any being scored.
function understood(column, typed) {
  if (column.reader?.words || column.choices.some(([, value]) => value === typed)) return { text: typed };
  let text = tidied(typed);
  const [reader] = readersOf(column);
  // A column whose own data marks its thousands or its decimals has already said how to read them.
  if (reader?.form !== "number" || !reader.bounds || reader.unit?.has_marks) return { text };
  text = text.replace(ARABIC_DIGITS, (digit) => digit.charCodeAt(0) % 16).replace("\u2212", "-");
  const mark = text.match(ONE_MARK)?.[1];
  if (mark) {
    const [large, small] = [text.replace(mark, ""), text.replace(mark, ".")];
    const isInDoubt = mark === "," ? isLikelier(column, small, large) : isFar(column, small) && !isFar(column, large);
    if (isInDoubt) return { text, problem: `That could be ${Number(large)} or ${Number(small)}. Write one of those.` };
  }
  if (!GROUPED.test(text)) return { text };
  text = text.replace(/[^\d.+-]/g, "");
  return { text, remark: `Read as ${text}.` };
}

// Whether the smaller reading is the nearer, as a ratio, to the column's largest usual size.
function isLikelier({ usual }, small, large) {
  return usual !== null && Math.abs(small * large) > usual.size ** 2;
}

function isFar({ usual, reader }, text) {
  if (!usual?.limits || binOf(reader, text) > reader.bounds.length) return false;
  const number = readText(text, reader);
  // Zeros are not counted in the usual range, so nothing is known against them.
  return number !== 0 && (number < usual.limits[0] || number > usual.limits[1]);
}

// How to write a value that the column's feature, or a rule that reads it, cannot read; otherwise null.
function problemWith(column, text) {
  if (text === model.unseen || text === "") return null;
  const readers = readersOf(column);
  if (readers.some((each) => each.form === "text" && listedBin(each, text, text) !== undefined)) return null;
  const failed = readers.find((each) => readText(text, each) === UNREADABLE);
  if (failed?.form === "date") return "Write the date as 2024-01-31.";
  if (failed?.form === "word") return "Write true or false.";
  if (failed) return `Write a number, such as ${failed.unit?.example ?? "1234.5"}.`;
  if (column.name === model.exposure && Number(text) < 0) return "An exposure cannot be negative.";
  // NA is missing among numbers and a value in text, and a rule on missing values does not say which the column holds.
  const testsOnlyMissing = !column.reader && readers.some((each) => each.bins === 2);
  return testsOnlyMissing && readText(text, { form: "number" }) === MISSING ? "Leave it empty for a missing value." : null;
}

// 45000 and 45000.0 are one value.
function isSameValue(column, text, other) {
  const value = (each, reader) => (each === model.unseen ? each : readText(each, reader));
  return readersOf(column).every((reader) => value(text, reader) === value(other, reader));
}
