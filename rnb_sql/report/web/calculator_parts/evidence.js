// Where a score comes from: the points beside the form, the waterfall, and the balance for and against.

function showPoints(cell, points) {
  cell.textContent = pointsText(points);
  cell.className = `points ${tone(points)}`;
}

// Beside each field, its own feature. Then every other feature, so that the column adds up to the score.
function showFormPoints({ evidence, initialScore, score }, fields) {
  const cells = new Map(fields.map(({ name, points }) => [name, points]));
  for (const cell of cells.values()) cell.replaceChildren();

  function sumLine(label, points, className = "") {
    const cell = element("span", { className: "points" }, pointsText(points, false));
    if (!className) showPoints(cell, points);
    return element("div", { className: `sum ${className}` }, element("span", {}, ...label), cell);
  }

  const others = [];
  for (const line of evidence) {
    const cell = line.sides.length === 1 && cells.get(line.sides[0].column);
    if (cell && !cell.textContent) showPoints(cell, line.points);
    else others.push(sumLine(levelLabel(line), line.points));
  }
  byId("sums").replaceChildren(...others, sumLine(["Initial score"], initialScore, "initial"), sumLine(["Score"], score, "total"));
}

function pointsCells(points) {
  const texts = model.multiplies ? [multiplierText(points), pointsText(points)] : [pointsText(points)];
  return texts.map((text) => element("td", { className: tone(points) }, text));
}

function showWaterfall({ evidence, initialScore, score }) {
  const telling = evidence.filter((line) => line.points);
  const shown = telling.length > model.waterfall_steps + 1 ? telling.slice(0, model.waterfall_steps) : telling;
  const steps = shown.map((line) => ({ label: levelLabel(line), points: line.points }));
  const rest = telling.slice(shown.length);
  if (rest.length) steps.push({ label: [`${rest.length} other features`], points: sumOfPoints(rest) });
  const reached = [initialScore];
  for (const step of steps) reached.push(reached.at(-1) + step.points);
  const low = Math.min(...reached);
  const span = Math.max(...reached) - low || 1;

  function shape(className, at, length = 0) {
    const made = element("i", { className });
    made.style.left = `${(100 * (at - low)) / span}%`;
    if (length) made.style.width = `${(100 * length) / span}%`;
    return made;
  }

  function row(label, from, to, kind, cells) {
    const shapes = [shape("enter", from), shape("leave", to), shape(kind, Math.min(from, to), Math.abs(to - from))];
    return element(
      "tr",
      { className: kind === "mark" ? "total" : "" },
      element("th", { scope: "row" }, ...label),
      element("td", { className: "plot" }, ...shapes),
      ...cells,
    );
  }

  // Where points stand for multipliers, a total stands for the mean that they multiply or give.
  function totalRow(label, total) {
    const mean = model.multiplies ? [amountText(Math.exp(linearPredictor(total)))] : [];
    return row([label], total, total, "mark", [...mean, pointsText(total, false)].map((text) => element("td", {}, text)));
  }

  byId("waterfall").replaceChildren(
    totalRow("Initial score", initialScore),
    ...steps.map(({ label, points }, at) => row(label, reached[at], reached[at + 1], tone(points), pointsCells(points))),
    totalRow("Final score", score),
  );
}

function showSide(side, lines) {
  byId(`${side}-total`).textContent = pointsText(sumOfPoints(lines));
  const rowOf = (line) => element("tr", {}, element("th", { scope: "row" }, ...levelLabel(line)), ...pointsCells(line.points));
  byId(`${side}-lines`).replaceChildren(...lines.map(rowOf));
}

function showEvidence(result, fields) {
  const { evidence, reasons } = result;
  byId("reasons").replaceChildren(...(reasons.length ? reasons : ["None"]).map((text) => element("li", {}, isolated(text))));
  showFormPoints(result, fields);
  showWaterfall(result);
  showSide("for", evidence.filter((line) => line.points > 0));
  showSide("against", evidence.filter((line) => line.points < 0));
}
