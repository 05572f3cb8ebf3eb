// What a spec says about a column, read as a fit reads it (see fitting/patterns.py).

const startingSpec = readToml(counts.spec);
const tableNames = new Set(counts.names);
const RARE_BELOW = counts.min_people;

const folded = name => name.trim().toLowerCase();
const listOf = value => [value ?? []].flat();
const isPattern = name => name.includes("*") && !tableNames.has(name);

function fitsPattern(pattern, name) {
  const [first, ...parts] = folded(pattern).split("*"),
    last = parts.pop(),
    text = folded(name);
  let place = first.length;
  for (const part of parts) {
    const found = text.indexOf(part, place);
    if (found < 0) return false;
    place = found + part.length;
  }
  return text.startsWith(first) && text.endsWith(last) && place <= text.length - last.length;
}

const isNameOf = (given, name) =>
  given === name || (!tableNames.has(given) && folded(given) === folded(name));
const standsFor = (given, name) =>
  isPattern(given) ? fitsPattern(given, name) : isNameOf(given, name);
const isListedIn = (spec, key, name) => listOf(spec.get(key)).some(each => standsFor(each, name));

const sectionsOf = spec => spec.get("columns") ?? new Map();
const ownHeading = (spec, name) =>
  [...sectionsOf(spec).keys()].findLast(key => isNameOf(key, name));

// A column's own keys win over those of a pattern, and a later pattern's over an earlier's.
function keysFor(spec, name) {
  const sections = sectionsOf(spec);
  const patterns = [...sections.keys()].filter(key => isPattern(key) && fitsPattern(key, name));
  return new Map(
    [...patterns, ownHeading(spec, name)].flatMap(key => [...(sections.get(key) ?? [])]),
  );
}

function isRequired(spec, name) {
  const paired = listOf(spec.get("pairs"))
    .flat()
    .filter(each => typeof each === "string");
  return keysFor(spec, name).get("required") === true || paired.some(each => isNameOf(each, name));
}

// A section that only says what recourse may ask for does not vouch for its column.
function isNamed(spec, name) {
  const keys = keysFor(spec, name),
    isOnlyChangeable = keys.size === 1 && keys.has("change");
  const hasSection = ownHeading(spec, name) !== undefined && !isOnlyChangeable;
  return hasSection || listOf(spec.get("features")).some(each => isNameOf(each, name));
}

// A fit does not screen such a column, and lists its rare values.
const isAskedFor = (spec, name) =>
  isRequired(spec, name) || (isNamed(spec, name) && keysFor(spec, name).get("screened") !== true);

const isOutsideFeatures = (spec, name) =>
  listOf(spec.get("features")).length > 0 &&
  !isListedIn(spec, "features", name) &&
  !isRequired(spec, name);

// The same text for values that a spec may spell in several ways
function canonical(value) {
  if (value instanceof Map) {
    return `{${[...value].map(([key, each]) => `${key}=${canonical(each)}`).sort()}}`;
  }
  if (Array.isArray(value)) return JSON.stringify(value.map(canonical));
  if (!(value instanceof Literal)) return String(value);
  return Math.abs(value.number) < 2 ** 53 ? String(value.number) : value.text;
}

const agree = (one, other) => canonical(listOf(one)) === canonical(listOf(other));

function specialCodes(spec, column) {
  return keysFor(spec, column.name).get("special") ?? (column.is_date ? [] : spec.get("special"));
}

const countedCodes = column =>
  placesOf(column, "special").map(place => new Literal(column.cells[place].label));

function areCountedCodes(codes, column) {
  const outline = list => [...new Set(listOf(list).map(canonical))].sort().join();
  return outline(codes) === outline(countedCodes(column));
}

// Whether a fit that chooses the column's bins itself would choose those that were counted
function choosesAlike(spec, column) {
  const [now, before] = [spec, startingSpec].map(each => {
    const keys = keysFor(each, column.name);
    return [
      ...["kind", "cuts", "groups", "order", "special"].map(key => keys.get(key)),
      ...["max_bins", "min_bin", "plain"].map(key => keys.get(key) ?? each.get(key)),
      keys.get("min_people") ?? column.min_people,
    ];
  });
  return canonical(now) === canonical(before);
}
