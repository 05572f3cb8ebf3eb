// Up to three smallest sets of changes that change a row's decision. It mirrors evaluation/recourse/ways.py,
// and the options of a lever in levers.py.

// Undefined for a value that is in no order, such as a missing one or a special code.
function positionOf({ reader, rising, special }, text) {
  if (reader.form === "text") return new Map(rising).get(text);
  const number = readText(text, reader);
  return typeof number === "number" && !special.includes(number) ? number : undefined;
}

// To stay, and then the values in the allowed directions, the nearest first.
function optionsOf(lever, present) {
  const { change, rising, falling, unordered, spread } = lever;
  const { full_distance, unordered_distance } = model.recourse;
  const start = positionOf(lever, present);
  const above = rising.filter(([, position]) => position > start && change !== "down");
  const below = falling.filter(([, position]) => position < start && change !== "up");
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

function recourseFor(present, decision) {
  const { levers, goals } = model.recourse;
  const wanted = 1 - decision;
  const options = new Map(levers.map((lever) => [lever.reader.column, optionsOf(lever, present.get(lever.reader.column))]));
  const problems = model.cards
    .filter((card) => card.conditions.every((each) => isMet(each, present) || options.has(each.reader.column)))
    .flatMap((card) => goals[wanted].map((goal) => makeProblem(card, goal, present, options)));
  const work = makeWork();
  const ways = smallestWays(problems.filter(Boolean), options.size, work).map((changes) => ({
    changes: [...options.keys()].filter((column) => changes.has(column)).map((column) => [column, changes.get(column)]),
    result: resultOf(new Map([...present, ...changes])),
  }));
  // The search rounds points to steps, so the scorer has the last word.
  return { ways: ways.filter(({ result }) => result.decision === wanted), isExhaustive: work.isExhaustive };
}
