// Up to three smallest sets of changes that change a row's decision. It mirrors evaluation/recourse/ways.py,
// and the options of a lever in levers.py.

// Undefined for a value that is in no order, such as a missing one or a special code.
function positionOf({ reader, rising, special }, text) {
  if (reader.form === "text") return new Map(rising).get(text);
  const number = readText(text, reader);
  return typeof number === "number" && !special.includes(number) ? number : undefined;
}

// To stay, and then the values in the allowed directions, the nearest first.
function optionsOf(lever, present, sweptValues) {
  const { change, rising, falling, unordered, sweep } = lever;
  const { full_distance, unordered_distance } = model.recourse;
  const start = positionOf(lever, present);
  const spread = sweep ? sweepSize(sweep, start) : lever.spread;
  const above = [...rising, ...sweptValues].filter(([, position]) => position > start && change !== "down");
  const below = [...falling, ...sweptValues].filter(([, position]) => position < start && change !== "up");
  const options = [...above, ...below].map(([text, position]) => {
    const share = Math.abs(position - start) / spread;
    return { text, distance: Math.ceil(Math.min(share, full_distance) * full_distance) };
  });
  if (change === "any") {
    const ordered = start === undefined ? [...rising, ...falling].map(([text]) => text) : [];
    options.push(...[...unordered, ...ordered].map((text) => ({ text, distance: unordered_distance })));
  }
  return [{ text: present, distance: 0 }, ...options.sort((first, second) => first.distance - second.distance)];
}

// Try one change, then two, and so on. Whenever ways are found, look for others like them.
function smallestWays(problems, columnCount, work) {
  const found = [];
  let searches = problems.map((problem) => problem.search(found, work));
  let size = 1;
  try {
    while (size <= columnCount && found.length < model.recourse.ways) {
      const candidates = problems.flatMap((problem, at) => searches[at](size).map((way) => [way.distance, problem.changes(way)]));
      for (const [, changes] of candidates.sort(([first], [second]) => first - second)) {
        if (!found.some((way) => [...way.keys()].every((column) => changes.has(column)))) found.push(changes);
      }
      if (candidates.length) searches = problems.map((problem) => problem.search(found, work));
      else size++;
    }
  } catch (error) {
    if (!(error instanceof OutOfWork)) throw error;
  }
  return found.slice(0, model.recourse.ways);
}

// The columns that may change, among those that the reader depends on.
const leversIn = (reader) => columnsOf([reader]).filter((column) => model.recourse.levers.some((each) => each.reader.column === column));

// The values of a number at which a derived column would change its level.
function sweptValues(lever, present) {
  const { sweep, reader: { column } } = lever;
  const start = positionOf(lever, present.get(column));
  if (!sweep || start === undefined) return [];
  const conditions = [...model.cards.flatMap((card) => card.conditions), ...model.rules.flatMap((rule) => rule.when)];
  const readers = [...model.cards.flatMap((card) => card.features.flatMap((each) => each.readers)), ...conditions.map((each) => each.reader)]
    .filter((reader) => formulas.has(reader.column) && leversIn(reader).includes(column));
  const partners = Math.max(0, ...readers.map((reader) => leversIn(reader).length - 1));

  function effect(ticks) {
    const changed = new Map(present).set(column, writtenTicks(sweep, ticks, start));
    return String(readers.map((reader) => binIn(reader, changed)));
  }

  const count = Math.ceil(model.recourse.rungs / Math.max(partners, 1));
  return [1, -1]
    .flatMap((direction) => [...swept(rungsOf(sweep, start, direction, count), effect, partners > 0)])
    .map((ticks) => writtenTicks(sweep, ticks, start))
    .map((text) => [text, positionOf(lever, text)])
    .filter(([, position]) => position !== undefined);
}

// A swept number, moved back from its rung as far as the decision allows.
function nearestValue(lever, present, changes, wanted) {
  const { sweep, reader: { column } } = lever;
  const [start, end] = [positionOf(lever, present.get(column)), positionOf(lever, changes.get(column))];
  if (!sweep || start === undefined || end === undefined) return changes.get(column);

  function isEnough(ticks) {
    const text = writtenTicks(sweep, ticks, start);
    const changed = new Map([...present, ...changes, [column, text]]);
    return positionOf(lever, text) !== undefined && resultOf(changed).decision === wanted;
  }

  const direction = end > start ? 1 : -1;
  const near = direction * Math.floor(direction * start * ticksInOne(sweep, start));
  const far = direction * Math.ceil(direction * end * ticksInOne(sweep, start) - 1e-6);
  const ticks = nearestWhere(near, far, isEnough);
  return ticks === far ? changes.get(column) : writtenTicks(sweep, ticks, start);
}

function recourseFor(present, decision) {
  const { levers, goals } = model.recourse;
  const wanted = 1 - decision;
  const optionsFor = (lever) => optionsOf(lever, present.get(lever.reader.column), sweptValues(lever, present));
  const options = new Map(levers.map((lever) => [lever.reader.column, optionsFor(lever)]));
  const problems = model.cards
    .filter((card) => card.conditions.every((each) => isMet(each, present) || leversIn(each.reader).length))
    .flatMap((card) => goals[wanted].map((goal) => makeProblem(card, goal, { present, options })));
  const work = makeWork();
  const resultWith = (changes) => resultOf(new Map([...present, ...changes]));
  const ways = smallestWays(problems.filter(Boolean), options.size, work)
    // The search rounds points to steps, so the scorer has the last word.
    .filter((changes) => resultWith(changes).decision === wanted)
    .map((changes) => {
      const changed = levers.filter(({ reader }) => changes.has(reader.column));
      for (const lever of changed) changes.set(lever.reader.column, nearestValue(lever, present, changes, wanted));
      return { changes: changed.map(({ reader: { column } }) => [column, changes.get(column)]), result: resultWith(changes) };
    });
  return { ways, isExhaustive: work.isExhaustive };
}
