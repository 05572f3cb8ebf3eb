// Each edit takes a choice, and gives a new one.

const MIN_SIDE = 0.1; // of a range's weight, on each side of a suggested cut

function withCuts(choice, cuts) {
  const distinct = ascending(cuts);
  return distinct.length < limits.bins ? { ...choice, cuts: distinct } : choice;
}

const withoutCut = (choice, edge) =>
  withCuts(
    choice,
    choice.cuts.filter(cut => cut !== edge),
  );

// A cut stops short of its neighbours.
function withCutMoved(column, choice, at, edge) {
  const lowest = (choice.cuts[at - 1] ?? -1) + 1;
  const highest = (choice.cuts[at + 1] ?? column.edges.length) - 1;
  return withCuts(choice, choice.cuts.with(at, Math.min(Math.max(edge, lowest), highest)));
}

const edgeValue = literal => (literal.isDate ? Date.parse(literal.text) : literal.number);

function nearestEdge(column, value) {
  const distances = column.edges.map(edge => Math.abs(edgeValue(new Literal(edge.toml)) - value));
  return distances.indexOf(Math.min(...distances));
}

// The edge inside a range that explains most, of those that leave neither side small if any does
function bestEdge(column, bin) {
  const splits = bin.places.slice(0, -1).map((edge, at) => {
    const sides = [bin.places.slice(0, at + 1), bin.places.slice(at + 1)].map(places =>
      sumsOf(column, places),
    );
    const isEven = sides.every(side => side.weight >= MIN_SIDE * bin.weight);
    return { edge, merit: total(sides.map(devianceExplained)) + isEven };
  });
  return splits.reduce((best, split) => (split.merit > best.merit ? split : best)).edge;
}

function withoutValues(choice, places) {
  const groups = choice.groups.map(group => group.filter(place => !places.includes(place)));
  return { ...choice, groups: groups.filter(group => group.length > 1) };
}

// In an order, a group is of neighbours, so taking a value out of its middle splits it.
function inRuns(column, choice) {
  if (!column.is_ordered) return choice;
  const runs = [];
  for (const group of choice.groups.map(ascending)) {
    group.forEach((place, at) => {
      const follows = place === group[at - 1] + 1 || column.cells[place].role === "missing";
      if (follows) runs.at(-1).push(place);
      else runs.push([place]);
    });
  }
  return { ...choice, groups: runs.filter(run => run.length > 1) };
}

const withValuesApart = (column, choice, places) => inRuns(column, withoutValues(choice, places));

function withGroup(column, choice, places) {
  const values = places.filter(place => column.cells[place].role === "value");
  const between = column.is_ordered ? range(Math.min(...values), Math.max(...values) + 1) : [];
  const group = ascending([...places, ...between]),
    rest = withValuesApart(column, choice, group);
  return group.length > 1 ? { ...rest, groups: [...rest.groups, group] } : choice;
}

const withBinsJoined = (column, choice, bin, next) =>
  column.editing === "cuts"
    ? withoutCut(choice, bin.places.at(-1))
    : withGroup(column, choice, [...bin.places, ...next.places]);

// Pools adjacent violators in each direction, and takes the one that explains more.
function madeMonotone(column, choice) {
  const mainBins = each => binsOf(column, each).filter(isMain);
  const [rising, falling] = [1, -1].map(sign => {
    for (let pooled = choice; ;) {
      const bins = mainBins(pooled);
      const at = bins
        .slice(1)
        .findIndex(
          (next, before) =>
            !next.rows || !bins[before].rows || sign * (next.mean - bins[before].mean) < 0,
        );
      if (at < 0) return pooled;
      pooled = withBinsJoined(column, pooled, bins[at], bins[at + 1]);
    }
  });
  const explained = each => total(mainBins(each).map(devianceExplained));
  return explained(rising) >= explained(falling) ? rising : falling;
}
