// A row, a card and a goal, in the terms of the search. It mirrors evaluation/recourse/factors.py.

const inSteps = (points) => Math.floor(points * model.recourse.steps_per_point + 0.5);
const columnsOf = (readers) => sourcesOf(readers.map((reader) => reader.column));

// A term's `effect` is what it makes of some of its readers' bins, each given as [place, bin].
function pointsTerm({ readers }, points) {
  return { readers, columns: columnsOf(readers), value: (values) => inSteps(points[crossedBin(readers, values)]), effect: String };
}

function demandTerm(conditions, mustHold) {
  const readers = conditions.map(({ reader }) => reader);
  return {
    readers,
    columns: columnsOf(readers),
    value: (values) => (conditions.every((each) => isMet(each, values)) === mustHold ? 0 : null),
    effect: (bins) => bins.every(([place, bin]) => conditions[place].holds[bin]),
  };
}

// No change may leave a derived column missing, as a divisor of 0 would.
function termValue(term, changes, { present }) {
  const values = new Map([...term.columns.map((column) => [column, present.get(column)]), ...changes]);
  const isLeftMissing = term.readers.some(({ column }) => !textIn(values, column) && textIn(present, column));
  return isLeftMissing ? null : term.value(values);
}

// Two values of a column with the same effect make no difference to the term.
function effectOf(term, column, text, { present, options }) {
  const bins = [];
  let isLeftMissing = false;
  for (const [place, reader] of term.readers.entries()) {
    const sources = columnsOf([reader]);
    if (reader.column === column) bins.push([place, binOf(reader, text)]);
    else if (sources.includes(column)) {
      if (sources.filter((source) => options.has(source)).length > 1) return JSON.stringify(text);
      const derived = textIn(new Map(present).set(column, text), reader.column);
      bins.push([place, binOf(reader, derived)]);
      isLeftMissing ||= !derived;
    }
  }
  return `${term.effect(bins)} ${isLeftMissing}`;
}

// The nearest option with each effect, for the columns in which a change has any.
function distinctOptions(row, terms) {
  const distinct = new Map();
  for (const [column, options] of row.options) {
    const affected = terms.filter((term) => term.columns.includes(column));
    const nearest = new Map();
    for (const option of options) {
      remembered(nearest, JSON.stringify(affected.map((term) => effectOf(term, column, option.text, row))), () => option);
    }
    if (nearest.size > 1) distinct.set(column, [...nearest.values()]);
  }
  return distinct;
}

// Its state has a digit for each column: the first option that has the chosen effect.
function factorOf(term, options, row) {
  const [codes, strides, known] = [new Map(), new Map(), new Map()];
  let stride = 1;
  for (const column of term.columns.filter((each) => options.has(each))) {
    const effects = options.get(column).map(({ text }) => effectOf(term, column, text, row));
    codes.set(column, effects.map((effect) => stride * effects.indexOf(effect)));
    strides.set(column, stride);
    stride *= effects.length;
  }

  function valueOf(state) {
    const changes = new Map();
    for (const [column, columnStride] of strides) {
      const listed = options.get(column);
      changes.set(column, listed[Math.floor(state / columnStride) % listed.length].text);
    }
    return termValue(term, changes, row);
  }

  const cost = term.readers.some(({ column }) => formulas.has(column)) ? model.recourse.formula_cost : 1;
  return { codes, cost, value: (state) => remembered(known, state, () => valueOf(state)) };
}

// How one row can reach one goal on one card, or null if it plainly cannot.
function makeProblem(card, goal, row) {
  const [scoring] = card.scorings;
  const met = [...card.conditions, ...(goal.meets === null ? [] : model.rules[goal.meets].when)];
  const terms = [
    ...card.features.map((feature, place) => pointsTerm(feature, scoring.points[place])),
    ...met.map((condition) => demandTerm([condition], true)),
    ...goal.escapes.map((place) => demandTerm(model.rules[place].when, false)),
  ];
  const options = distinctOptions(row, terms);
  const canChange = (term) => term.columns.some((column) => options.has(column));
  const factors = terms.filter(canChange).map((term) => factorOf(term, options, row));
  const fixed = terms.filter((term) => !canChange(term)).map((term) => term.value(row.present));
  if (!factors.length || fixed.includes(null)) return null;
  const start = fixed.reduce((sum, steps) => sum + steps, inSteps(scoring.initial_score));
  const [low, high] = [(goal.low ?? -Infinity) - start, (goal.high ?? Infinity) - start];
  const distances = new Map([...options].map(([column, listed]) => [column, listed.map(({ distance }) => distance)]));
  const order = searchOrder([...options.keys()], factors);

  // At least one of the way's columns must stay as it is.
  function ban(columns) {
    const stays = columns.map((column) => [column, options.get(column).map((_, option) => Number(!option))]);
    return { codes: new Map(stays), value: (anyStays) => (anyStays ? 0 : null), cap: 1 };
  }

  return {
    search(found, work) {
      const banned = found.map((way) => [...way.keys()]).filter((columns) => columns.every((column) => options.has(column)));
      return makeSearch(order, distances, [...factors, ...banned.map(ban)], low, high, work);
    },
    changes: (way) => new Map(way.columns.map((column, at) => [column, options.get(column)[way.options[at]].text])),
  };
}
