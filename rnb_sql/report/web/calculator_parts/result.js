// The result's figures and words. The page has an element for each that the model's kind of outcome gives.

// A data element also holds the figure before rounding.
function showFigure(id, figure, write) {
  const shown = byId(id);
  shown?.replaceChildren(figure === null ? "–" : write(figure));
  if (figure === null) shown?.removeAttribute("value");
  else shown?.setAttribute("value", figure);
}

function showResult(result, isWhatIf) {
  showFigure("probability", result.probability, probabilityText);
  showFigure("prediction", result.prediction, amountText);
  showFigure("rate", result.rate, amountText);
  showFigure("score", result.score, (score) => pointsText(score, false));
  for (const id of ["predicted", "grade", "segment"]) byId(id)?.replaceChildren(isolated(result[id]));
  if (model.has_interval) showInterval(result);
  if (model.threshold !== null) showDecision(result, isWhatIf);
  byId("probabilities")?.replaceChildren(...result.probabilities.map(probabilityRow));
}

function showInterval({ low, high }) {
  const write = model.kind === "binary" ? probabilityText : amountText;
  showFigure("low", low, write);
  showFigure("high", high, write);
  const spans = model.threshold !== null && low <= model.threshold && model.threshold < high;
  byId("spans").replaceChildren(spans ? model.spans_threshold : "");
}

function showDecision(result, isWhatIf) {
  byId("decision").replaceChildren(isolated(model.decisions[result.decision]));
  byId("decision").className = result.decision === model.adverse_decision ? "worse" : "better";
  byId("rule").replaceChildren(...(result.rule === null ? [] : ["by the rule ", isolated(result.rule)]));
  byId("verdict").replaceChildren(...decisionSentences(result, isWhatIf));
}

// Of one class, or by one period.
function probabilityRow(probability, place) {
  const bar = element("i", {});
  bar.style.width = `${100 * probability}%`;
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, isolated(model.outcomes[place])),
    element("td", { className: "plot" }, bar),
    element("td", {}, element("data", { value: probability }, probabilityText(probability))),
  );
}

// Whose result this is: once a field is changed, it is no longer the row's.
function showSubject(fields, ownResult) {
  const changed = fields.filter((field) => field.isChanged).length;
  const far = fields.filter((field) => field.isFar).map((field) => isolated(field.name));
  const sentences = [];
  if (changed) {
    sentences.push([
      element("b", {}, `What if, with ${counted(changed, "field")} changed.`),
      " This is not the result of row ",
      isolated(model.row),
      ", which is ",
      ...briefText(ownResult),
      ".",
    ]);
  } else if (model.row !== null) sentences.push(["The result of row ", isolated(model.row), "."]);
  if (far.length) sentences.push([element("b", { className: "warning" }, "Far outside training: ", ...joined(far, ", "), ".")]);
  byId("subject").replaceChildren(...joined(sentences, " "));
  byId("subject").parentElement.classList.toggle("what-if", changed > 0);
}

function clearResult() {
  for (const id of ["probability", "prediction", "rate", "score", "low", "high"]) showFigure(id, null);
  for (const id of ["predicted", "grade", "segment", "decision", "for-total", "against-total"]) byId(id)?.replaceChildren("–");
  const lists = ["rule", "verdict", "spans", "probabilities", "ways", "ways-note", "reasons", "waterfall", "sums", "for-lines", "against-lines"];
  for (const id of lists) byId(id)?.replaceChildren();
}
