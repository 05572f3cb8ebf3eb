// From the choices to a spec under which a fit has exactly the bins that are shown.

const ROLES = ["target", "id", "weight", "frequency", "exposure", "time"];

function specText({ spec: opened, choices }) {
  const spec = readToml(writeToml(opened, "A copy"));
  columns.forEach((column, at) => {
    const choice = choices[at];
    if (choice.kept) admit(spec, column.name);
    else exclude(spec, column.name);
    // A dropped column keeps the work that was done on it.
    const hasSection = ownHeading(opened, column.name) !== undefined;
    if (choice.kept || hasSection || !hasStartingBins(column, choice)) {
      writeSection(spec, opened, column, choice);
    }
  });
  for (const name of counts.redundant) if (!isRequired(spec, name)) exclude(spec, name);
  return writeToml(spec, "Saved by the binning workbench of rnb-sql");
}

function exclude(spec, name) {
  const isOut = ["exclude", "protected"].some(key => isListedIn(spec, key, name));
  if (!isOut && !isOutsideFeatures(spec, name)) {
    spec.set("exclude", [...listOf(spec.get("exclude")), name]);
  }
}

// A pattern that excludes the column is written out without it.
function admit(spec, name) {
  if (isOutsideFeatures(spec, name)) spec.set("features", [...listOf(spec.get("features")), name]);
  if (!isListedIn(spec, "exclude", name)) return;
  const hasRole = other => ROLES.some(key => spec.has(key) && isNameOf(spec.get(key), other));
  const others = counts.names.filter(other => other !== name && !hasRole(other));
  spec.set(
    "exclude",
    listOf(spec.get("exclude")).flatMap(given =>
      standsFor(given, name) ? others.filter(other => standsFor(given, other)) : [given],
    ),
  );
}

function writeSection(spec, opened, column, choice) {
  const { name } = column,
    heading = ownHeading(spec, name) ?? name,
    sections = sectionsOf(spec);
  const section = sections.get(heading) ?? new Map();
  spec.set("columns", sections.set(heading, section));
  if (!choice.doubt && column.editing === "cuts") writeCuts(section, opened, column, choice);
  if (!choice.doubt && listsGroups(opened, column, choice)) writeGroups(section, column, choice);

  // A section vouches for its column, which turns off the checks for leaks, proxies and rare
  // values. They stay on, unless the column cannot get into a fit with them.
  if (!isAskedFor(opened, name)) {
    if (!(choice.kept && column.needs_asking)) section.set("screened", true);
    else askFor(section, spec, name);
  }
  if (!choice.doubt && listsRareValues(spec, column)) {
    section.set("min_people", new Literal(String(column.min_people)));
  }
}

function askFor(section, spec, name) {
  const keys = keysFor(spec, name);
  if (keys.has("screened")) section.set("screened", false);
  if (spec.has("protected") && !keys.has("proxy_points")) section.set("proxy_points", false);
}

function listsRareValues(spec, column) {
  const isOpen = spec.get("plain") === true || isAskedFor(spec, column.name);
  const minPeople =
    keysFor(spec, column.name).get("min_people")?.number ?? (isOpen ? 1 : RARE_BELOW);
  return minPeople < column.min_people && sumsOf(column, placesOf(column, "rare")).rows > 0;
}

function writeCuts(section, opened, column, choice) {
  for (const key of ["groups", "order"]) section.delete(key);
  if (section.get("kind") !== "number") section.delete("kind");
  section.set(
    "cuts",
    choice.cuts.map(edge => new Literal(column.edges[edge].toml)),
  );
  // With cuts, a fit no longer looks for special codes.
  if (!areCountedCodes(specialCodes(opened, column), column)) {
    section.set("special", countedCodes(column));
  }
}

const listsGroups = (spec, column, choice) =>
  column.editing === "groups" &&
  !(column.is_grouped_by_fit && hasStartingBins(column, choice) && choosesAlike(spec, column));

function writeGroups(section, column, choice) {
  section.delete("cuts");
  if (section.get("kind") !== "category") section.delete("kind");
  const counted = keysFor(startingSpec, column.name);
  for (const key of ["order", "special"]) {
    if (counted.has(key)) section.set(key, counted.get(key));
    else section.delete(key);
  }
  const bins = binsOf(column, choice).filter(isMain);
  section.set(
    "groups",
    bins.map(bin => bin.places.map(place => column.cells[place].label)),
  );
}
