// The ways to change the decision, each with a button that puts its values in the form.

function showWays(values, decision, tryChanges) {
  const { ways, isExhaustive } = recourseFor(values, decision);
  const { gave_up, no_way } = model.recourse;
  const opening = ["Any one of these would make it ", element("b", {}, isolated(model.decisions[1 - decision])), ". "];
  byId("ways-note").replaceChildren(...(ways.length ? opening : []), isExhaustive ? (ways.length ? "" : no_way) : gave_up);

  function changeLine([column, text]) {
    const value = element("b", {}, isolated(text));
    return element("li", {}, isolated(column), " from ", isolated(valueText(values.get(column))), " to ", value);
  }

  function wayItem({ changes, result }, place) {
    const button = element("button", { type: "button", onclick: () => tryChanges(changes) }, "Try it");
    button.setAttribute("aria-label", `Try it: way ${place + 1}`);
    const probability = element("data", { value: result.probability }, comparedTexts(result.probability)[0]);
    const cause = result.rule === null ? [] : [", and the rule ", isolated(result.rule), " would decide"];
    const outcome = element("p", { className: "quiet" }, "The probability would be ", probability, ...cause, ".");
    return element("li", {}, element("div", {}, element("ul", {}, ...changes.map(changeLine)), outcome), button);
  }

  byId("ways").replaceChildren(...ways.map(wayItem));
}
