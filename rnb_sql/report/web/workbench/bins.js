// A column's bins, which join its fine bins (`cells`) as a choice says.
//
// A choice is never changed in place. It has `kept`; `cuts`, the places of the edges that are cut;
// `groups`, the places of the cells that are joined; and `doubt`, why its bins cannot be counted.

const startingChoice = column => ({
  kept: !column.left_out,
  cuts: column.cuts ?? [],
  groups: column.groups ?? [],
  doubt: null,
});

const ascending = places => [...new Set(places)].sort((one, other) => one - other);
const placesOf = (column, role) =>
  range(0, column.cells.length).filter(place => column.cells[place].role === role);
const sumsOf = (column, places) => added(places.map(place => column.cells[place].sums));

function binOf(column, places, label) {
  const cells = places.map(place => column.cells[place]);
  return {
    ...sumsOf(column, places),
    places,
    label: label ?? cells.map(cell => cell.label).join(", "),
    role: cells[0].role,
    byPeriod: periods.map((_, at) => added(cells.map(cell => cell.by_period[at]))),
  };
}

function rangeLabel(lower, upper) {
  if (lower && upper) return `${lower.above.replace(/^>= /, "")} to ${upper.below}`;
  return lower?.above ?? upper?.below ?? "any value";
}

// The edge at a place lies between the cell at that place and the next.
function rangeBins(column, cuts) {
  const ends = [-1, ...cuts, column.edges.length];
  return ends
    .slice(1)
    .map((end, at) =>
      binOf(
        column,
        range(ends[at] + 1, end + 1),
        rangeLabel(column.edges[ends[at]], column.edges[end]),
      ),
    );
}

function valueBins(column, groups) {
  const grouped = new Set(groups.flat());
  const alone = placesOf(column, "value").filter(place => !grouped.has(place));
  const bins = [...groups, ...alone.map(place => [place])].map(each =>
    binOf(column, ascending(each)),
  );
  const position = bin => (column.is_ordered ? bin.places[0] : (bin.mean ?? Number.MAX_VALUE));
  return bins.sort((one, other) => position(one) - position(other));
}

// The ranges or groups, then each special code, missing values and rare ones
function binsOf(column, { cuts, groups }) {
  const main = column.editing === "cuts" ? rangeBins(column, cuts) : valueBins(column, groups);
  const taken = new Set(main.flatMap(bin => bin.places));
  const others = range(0, column.cells.length)
    .filter(place => !taken.has(place))
    .map(place => binOf(column, [place]));
  return [...main, ...others.filter(bin => bin.rows || bin.role === "special")];
}

const isMain = bin => bin.role === "range" || bin.role === "value";
const hasOrder = column => column.editing === "cuts" || column.is_ordered;

function hasStartingBins(column, choice) {
  const outline = ({ cuts, groups }) =>
    [cuts, ...groups.map(ascending).map(String).sort()].join(";");
  return !choice.doubt && outline(choice) === outline(startingChoice(column));
}
