// Scores typed values as the scores view scores a row of text. It mirrors evaluation/typed_card.py.
// Here and elsewhere, `values` maps each column's name to its text.

const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/;
const INFINITY = /^[+-]?inf(inity)?$/;
const DATE = /^\d{4}-\d\d-\d\d( \d\d:\d\d(:\d\d)?)?$/;
const DIGIT_CODE = new RegExp(model.digit_code);
const DAY = 86400000;
const MISSING = Symbol("missing");
const UNREADABLE = Symbol("unreadable");
const binsByKey = new WeakMap();

// The trimmed text, a number (days for a date, 1 or 0 for true or false), MISSING or UNREADABLE.
function readText(text, { form, unit }) {
  if (form === "text") return text.replace(/^ +| +$/g, "") || MISSING;
  const word = text.trim().toLowerCase();
  const { spellings } = model;
  if (spellings.missing.includes(word)) return MISSING;
  if (form === "word") return spellings.true.includes(word) ? 1 : spellings.false.includes(word) ? 0 : UNREADABLE;
  if (form === "date") return readDate(word);
  if (INFINITY.test(word)) return MISSING;
  if (!unit) return readNumber(word);
  if (!new RegExp(unit.pattern).test(text)) return UNREADABLE;
  return readNumber(text.replace(new RegExp(unit.ignored, "g"), "").replace(",", ".").toLowerCase());
}

function readDate(word) {
  const moment = word.replace(" ", "T");
  const time = DATE.test(word) ? Date.parse(moment === word ? word : `${moment}Z`) : NaN;
  // Date.parse would take 31 February as a day in March.
  return !Number.isNaN(time) && new Date(time).toISOString().startsWith(moment) ? time / DAY : UNREADABLE;
}

function readNumber(digits) {
  if (!NUMBER.test(digits)) return UNREADABLE;
  return Number.isFinite(Number(digits)) ? Number(digits) : MISSING;
}

// The bin of a category or a special code, or undefined.
function listedBin(reader, value, text) {
  if (!binsByKey.has(reader)) binsByKey.set(reader, new Map(reader.keys));
  const bins = binsByKey.get(reader);
  if (bins.has(value)) return bins.get(value);
  if (reader.form === "text") return DIGIT_CODE.test(value) ? bins.get(String(Number(value))) : undefined;
  const digits = text.trim();
  return /^[+-]?\d+$/.test(digits) ? bins.get(String(BigInt(digits))) : undefined; // a long code
}

function binOf(reader, text) {
  const unseen = reader.bins - 1;
  if (reader.words && readText(text, reader) !== MISSING) {
    const score = wordScore(reader.words, text);
    return reader.words.cuts.filter((cut) => score >= cut).length;
  }
  // A format 1 model may have levels that differ only in the spaces around them.
  const exact = reader.form === "text" ? listedBin(reader, text, text) : undefined;
  if (exact !== undefined) return exact;
  const value = readText(text, reader);
  if (value === MISSING) return reader.missing_bin;
  if (value === UNREADABLE) return unseen;
  return listedBin(reader, value, text) ?? reader.bounds?.filter((bound) => value >= bound).length ?? unseen;
}

const binIn = (reader, values) => binOf(reader, textIn(values, reader.column));
const crossedBin = (readers, values) => readers.reduce((sum, reader) => sum * reader.bins + binIn(reader, values), 0);
const isMet = ({ reader, holds }, values) => holds[binIn(reader, values)];
const cardOf = (values) => model.cards.find((card) => card.conditions.every((each) => isMet(each, values)));
const sumOfPoints = (lines) => lines.reduce((sum, line) => sum + line.points, 0);

// `scoring` has an initial score, points and reasons: the card's, or with classes those of one class.
function balanceOf(card, scoring, values) {
  const evidence = card.features.map(({ name, readers, labels }, place) => ({
    feature: name,
    sides: readers.map((reader, side) => ({ column: reader.column, level: labels[side][binIn(reader, values)] })),
    points: scoring.points[place][crossedBin(readers, values)],
  }));
  return {
    initialScore: scoring.initial_score,
    score: scoring.initial_score + sumOfPoints(evidence),
    reasons: reasonsOf(scoring.reasons, evidence),
    evidence: evidence.sort((first, second) => Math.abs(second.points) - Math.abs(first.points)),
  };
}

function reasonsOf(reasons, evidence) {
  return reasons
    .map(({ text, features, baseline }) => {
      const points = sumOfPoints(features.map((place) => evidence[place]));
      return { text, gap: Math.floor((points - baseline) * model.harm_sign * model.steps_per_point) };
    })
    .filter(({ gap }) => gap >= model.material_steps)
    .sort((first, second) => second.gap - first.gap) // stable, so a tie goes to the earlier reason
    .slice(0, model.max_reasons)
    .map(({ text }) => text);
}
