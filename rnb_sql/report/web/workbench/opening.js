// From a spec file to a choice for each column. What the fine bins cannot count is a `doubt`.

// These say which outcome was counted, and how each row was weighed.
const COUNTING_KEYS = [
  "target",
  "outcome",
  "exposure",
  "time",
  "positive",
  "negative",
  "above",
  "weight",
  "frequency",
  "base_rate",
  "id",
  "segment",
  "rejects",
];
const COUNT_AGAIN = "Run explore again with this spec to count it.";

function openSpec(text) {
  const spec = readToml(text);
  checkShape(spec);
  takeCountingKeys(spec);
  keepUnshownOut(spec);
  return { spec, choices: columns.map(column => choiceIn(spec, column)) };
}

// Only as far as this page reads it. A fit checks the rest.
function checkShape(spec) {
  const sections = sectionsOf(spec),
    isListOf = (test, list = []) => Array.isArray(list) && list.every(test);
  if (
    !(sections instanceof Map) ||
    !isListOf(each => each instanceof Map, [...sections.values()])
  ) {
    throw new SpecError("Each column's keys go in a section such as [columns.NAME].");
  }
  for (const [name, section] of sections) {
    if (Array.isArray(section.get("cuts"))) section.set("cuts", section.get("cuts").map(unquoted));
    if (!isListOf(cut => cut instanceof Literal && isFinite(edgeValue(cut)), section.get("cuts"))) {
      throw new SpecError(`The cuts of ${name} must be a list of numbers or dates.`);
    }
    if (!isListOf(Array.isArray, section.get("groups"))) {
      throw new SpecError(`The groups of ${name} must be a list of lists.`);
    }
  }
  for (const key of ["features", "exclude", "protected"]) {
    if (!listOf(spec.get(key)).every(name => typeof name === "string")) {
      throw new SpecError(`${key} must be a list of names.`);
    }
  }
  if (!((spec.get("derived") ?? new Map()) instanceof Map)) {
    throw new SpecError("Derived columns go in the section [derived].");
  }
  if (!isListOf(rule => rule instanceof Map, spec.get("rules"))) {
    throw new SpecError("Each rule goes in a section [[rules]].");
  }
}

// A fit takes a date in quotes too.
const unquoted = cut =>
  typeof cut === "string" && /^\d{4}-\d\d-\d\d$/.test(cut) ? new Literal(cut) : cut;

// A key that the spec lacks was given as a flag, so it is taken from the starting spec.
function takeCountingKeys(spec) {
  const refuse = difference => {
    throw new SpecError(`${difference}, so the counts on this page do not apply. ${COUNT_AGAIN}`);
  };
  for (const key of COUNTING_KEYS) {
    const counted = key === "outcome" ? outcome.kind : startingSpec.get(key);
    if (spec.has(key) && !agree(spec.get(key), counted)) refuse(`It has another ${key}`);
    if (startingSpec.has(key)) spec.set(key, counted);
  }
  const relabelling = each =>
    listOf(each.get("rules")).filter(rule => rule.get("action") === "relabel");
  if (!agree(relabelling(spec), relabelling(startingSpec))) refuse("It relabels other outcomes");
  const derived = spec.get("derived") ?? new Map(),
    countedFormulas = startingSpec.get("derived") ?? new Map();
  const countedNames = [...counts.names, ...countedFormulas.keys()];
  // A derived column takes the place of any raw column of its name.
  for (const [name, formula] of derived) {
    const wasCounted = countedNames.some(other => folded(other) === folded(name));
    if (wasCounted && formula !== countedFormulas.get(name)) {
      refuse(`It derives ${name} in another way`);
    }
  }
  if (countedFormulas.size) spec.set("derived", new Map([...derived, ...countedFormulas]));
}

// Opening a spec must not let in a column that the starting spec kept off the page.
function keepUnshownOut(spec) {
  if (startingSpec.has("features") && !listOf(spec.get("features")).length) {
    spec.set("features", startingSpec.get("features"));
  }
  for (const key of ["protected", "exclude"]) {
    const barred = counts.barred[key].filter(name => !isListedIn(spec, key, name));
    if (barred.length) spec.set(key, [...listOf(spec.get(key)), ...barred]);
  }
}

// The columns that a spec asks for or shapes, and that are not on the page
function unshownIn(spec) {
  const named = new Set([...listOf(spec.get("features")), ...sectionsOf(spec).keys()]);
  return [...named].filter(given => !columns.some(column => standsFor(given, column.name)));
}

function choiceIn(spec, column) {
  const read = { cuts: cutsIn, groups: groupsIn, fixed: fixedIn }[column.editing];
  const choice = { ...startingChoice(column), kept: isKeptBy(spec, column) };
  return { ...choice, ...read(spec, column, keysFor(spec, column.name)) };
}

function isKeptBy(spec, { name, left_out, is_screened_out }) {
  const isBarred = ["exclude", "protected"].some(key => isListedIn(spec, key, name));
  if (isBarred || isOutsideFeatures(spec, name)) return false;
  return isAskedFor(spec, name) || (isNamed(spec, name) ? !is_screened_out : !left_out);
}

function cutsIn(spec, column, keys) {
  if ((keys.get("kind") ?? "number") !== "number" || keys.has("groups") || keys.has("order")) {
    return { doubt: "It was counted as a number, which the spec says it is not." };
  }
  const given = keys.get("cuts"),
    codes = specialCodes(spec, column);
  const cuts = given?.map(cut => nearestEdge(column, edgeValue(cut))) ?? column.cuts;
  const nearest = { cuts: ascending(cuts.filter(edge => edge >= 0)) };
  const isOnEdge = (cut, at) =>
    cuts[at] >= 0 &&
    cut.isDate === column.is_date &&
    edgeValue(cut) === edgeValue(new Literal(column.edges[cuts[at]].toml));
  const between = (given ?? []).filter((cut, at) => !isOnEdge(cut, at)).map(cut => cut.text);
  if (between.length) {
    return { ...nearest, doubt: `The spec cuts at ${between.join(", ")}, where no fine bin ends.` };
  }
  if ((given || codes) && !areCountedCodes(codes, column)) {
    return { ...nearest, doubt: "The spec has other special codes than those that were counted." };
  }
  return nearest;
}

function groupsIn(spec, column, keys) {
  if ((keys.get("kind") ?? "category") !== "category" || keys.has("cuts")) {
    return { doubt: "It was counted as a category, which the spec says it is not." };
  }
  const before = keysFor(startingSpec, column.name);
  if (!["order", "special"].every(key => agree(keys.get(key), before.get(key)))) {
    return { doubt: "The spec has another order or other special codes than were counted." };
  }
  // A rule for missing values keeps them out of any group.
  const apart = keys.has("missing") ? placesOf(column, "missing") : [];
  if (!keys.has("groups")) return { groups: withoutValues(column, apart).groups };

  const given = keys.get("groups"),
    found = given.map(group => group.map(each => placeOf(column, each)));
  const unknown = given.flat().filter((_, at) => found.flat()[at] < 0);
  const joined = found.reduce(
    (choice, group) =>
      withGroup(
        column,
        choice,
        group.filter(place => place >= 0),
      ),
    { groups: [] },
  );
  if (unknown.length) {
    const examples = unknown.slice(0, 4).map(tomlValue).join(", ");
    return { ...joined, doubt: `The spec lists values with no count here, such as ${examples}.` };
  }
  const outline = groups =>
    groups
      .filter(group => group.length > 1)
      .map(ascending)
      .sort()
      .join(";");
  if (outline(found) !== outline(joined.groups)) {
    return { ...joined, doubt: "The spec lists a value twice, or groups values out of order." };
  }
  return joined;
}

// The cell of a value as a spec spells it, or -1
function placeOf(column, value) {
  const text = canonical(value).replace(/^ +| +$/g, "");
  if (text === "" || text === "(missing)") return placesOf(column, "missing")[0];
  const values = placesOf(column, "value");
  return values.find(place => column.cells[place].label === text) ?? -1;
}

function fixedIn(spec, column) {
  return choosesAlike(spec, column) ? {} : { doubt: "The spec bins it in another way." };
}
