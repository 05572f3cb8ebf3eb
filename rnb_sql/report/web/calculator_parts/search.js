// The search for the nearest sets of changes that bring a sum into a range.
// It mirrors evaluation/recourse/search.py step by step, which says how it works.

class OutOfWork extends Error {}

function makeWork() {
  const work = { spent: 0, isExhaustive: true };
  work.spend = (options) => {
    work.spent += options;
    if (work.spent <= model.recourse.max_work) return;
    work.isExhaustive = false;
    throw new OutOfWork();
  };
  return work;
}

function remembered(known, key, make) {
  if (!known.has(key)) known.set(key, make());
  return known.get(key);
}

// The first item with the lowest rank.
const lowestBy = (items, rank) => items.reduce((best, item) => (rank(item) < rank(best) ? item : best));

// Gives a function from a size to the nearest ways that change no more than so many columns.
function makeSearch(order, distances, factors, low, high, work) {
  const isBand = Number.isFinite(low) && Number.isFinite(high);
  const direction = (high === Infinity) - (low === -Infinity);
  const spans = factors.map(({ codes }) => [...codes.keys()].map((column) => order.indexOf(column)));
  // For each column, the factors that it is in or that pass over it, and whether they end.
  const open = order.map((_, depth) =>
    spans
      .map((span, place) => ({ place, first: Math.min(...span), last: Math.max(...span) }))
      .filter(({ first, last }) => first <= depth && depth <= last)
      .map(({ place, last }) => ({ place, ends: depth === last })),
  );
  const [knownMoves, knownReach] = [new Map(), new Map()];

  function move(depth, states, option) {
    const after = [];
    let gain = 0;
    for (const { place, ends } of open[depth]) {
      const { codes, value, cap = Infinity } = factors[place];
      const state = Math.min((states.get(place) ?? 0) + (codes.get(order[depth])?.[option] ?? 0), cap);
      if (!ends) after.push(state);
      else if (value(state) === null) return null;
      else gain += value(state);
    }
    return { option, gain, after };
  }

  function moves(depth, state, spare) {
    return remembered(knownMoves, `${depth} ${state} ${spare > 0}`, () => {
      const options = spare ? [...distances.get(order[depth]).keys()] : [0];
      const cost = open[depth].reduce((sum, { place, ends }) => sum + (ends ? (factors[place].cost ?? 1) : 1), 0);
      work.spend(options.length * cost);
      const begun = (open[depth - 1] ?? []).filter(({ ends }) => !ends);
      const states = new Map(begun.map(({ place }, at) => [place, state[at]]));
      return options.map((option) => move(depth, states, option)).filter(Boolean);
    });
  }

  function reach(depth, state, anySpare) {
    if (depth === order.length) return [0, 0];
    const spare = Math.min(anySpare, order.length - depth);
    return remembered(knownReach, `${depth} ${state} ${spare}`, () => {
      let [least, most] = [Infinity, -Infinity];
      const allowed = moves(depth, state, spare);
      work.spend(allowed.length);
      for (const { option, gain, after } of allowed) {
        const [laterLeast, laterMost] = reach(depth + 1, after, spare - (option > 0));
        [least, most] = [Math.min(least, gain + laterLeast), Math.max(most, gain + laterMost)];
      }
      return [least, most];
    });
  }

  function extended(depth, groups) {
    const column = order[depth];
    const next = new Map();
    for (const { state, spare, ways } of groups) {
      for (const { option, gain, after } of moves(depth, state, spare)) {
        const stillSpare = spare - (option > 0);
        const [least, most] = reach(depth + 1, after, stillSpare);
        if (least > most) continue;
        work.spend(ways.length);
        for (const way of ways.filter(({ total }) => low - gain - most <= total && total <= high - gain - least)) {
          remembered(next, `${after} ${stillSpare}`, () => ({ state: after, spare: stillSpare, ways: [] })).ways.push({
            distance: way.distance + distances.get(column)[option],
            total: way.total + gain,
            depths: option ? [...way.depths, depth] : way.depths,
            options: option ? [...way.options, option] : way.options,
          });
        }
      }
    }
    return [...next.values()];
  }

  function unbeaten(ways) {
    const leadersByTotal = new Map();
    ways.sort((first, second) => first.distance - second.distance || direction * (second.total - first.total));
    return ways.filter((way) => {
      const leaders = remembered(leadersByTotal, isBand ? way.total : 0, () => new Map());
      const [columns, progress] = [String(way.depths), direction * way.total];
      const isFull = !leaders.has(columns) && leaders.size === model.recourse.ways;
      const displaced = isFull ? lowestBy([...leaders.keys()], (each) => leaders.get(each)) : columns;
      if (progress <= (leaders.get(displaced) ?? -Infinity)) return false;
      leaders.delete(displaced);
      leaders.set(columns, progress);
      return true;
    });
  }

  function thinned(groups) {
    const kept = groups.flatMap((group) => unbeaten(group.ways).map((way) => ({ group, way })));
    const stride = Math.ceil(kept.length / model.recourse.max_partial_ways) || 1;
    if (stride > 1 && isBand) work.isExhaustive = false;
    const spread = new Map();
    for (const { group, way } of kept.filter((_, place) => place % stride === 0)) {
      remembered(spread, group, () => ({ ...group, ways: [] })).ways.push(way);
    }
    return [...spread.values()];
  }

  return (size) => {
    let groups = [{ state: [], spare: size, ways: [{ distance: 0, total: 0, depths: [], options: [] }] }];
    for (const depth of order.keys()) groups = thinned(extended(depth, groups));
    return groups.flatMap(({ ways }) => ways.map((way) => ({ ...way, columns: way.depths.map((depth) => order[depth]) })));
  };
}

// Columns that share no factor, and then the others, so that few at a time await another.
function searchOrder(columns, factors) {
  const partnersOf = (column) => factors.filter(({ codes }) => codes.has(column)).flatMap(({ codes }) => [...codes.keys()]);
  const partners = new Map(columns.map((column) => [column, [...new Set(partnersOf(column))].filter((other) => other !== column)]));
  const order = columns.filter((column) => !partners.get(column).length);
  const left = new Set(columns.filter((column) => partners.get(column).length));

  function tangle(column) {
    const awaited = (each) => partners.get(each).filter((other) => other !== column && left.has(other)).length;
    return [...order, column].filter(awaited).length * columns.length + awaited(column);
  }

  while (left.size) {
    order.push(lowestBy([...left], tangle));
    left.delete(order.at(-1));
  }
  return order;
}
