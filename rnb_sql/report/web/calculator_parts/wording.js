// Figures and results as the page writes them. Users' text reaches it only as text nodes and property values.

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flatMap(breakable));
  return made;
}

// A long column name may break after an underscore.
function breakable(child) {
  if (typeof child !== "string") return child;
  return child.split(/(?<=_)/).flatMap((part) => [part, document.createElement("wbr")]);
}

// Keeps a name that runs from right to left from reordering the figures around it.
const isolated = (text) => element("bdi", {}, text);
const joined = (parts, separator) => parts.flatMap((part, place) => (place ? [separator, part] : [part])).flat();
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const tone = (points) => (points * model.harm_sign > 0 ? "worse" : points ? "better" : "");

function pointsText(points, signed = true) {
  const digits = Math.abs(points).toFixed(model.decimals);
  return (Number(digits) === 0 ? "" : points < 0 ? "−" : signed ? "+" : "") + digits;
}

function probabilityText(probability) {
  if (probability < 1e-5 || probability > 0.999) return probability < 0.5 ? "under 0.001%" : "over 99.9%";
  return `${probability < 0.01 ? (100 * probability).toPrecision(2) : (100 * probability).toFixed(1)}%`;
}

function amountText(amount) {
  const digits = Math.abs(amount) < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 };
  return amount.toLocaleString("en", digits).replace("-", "−");
}

function multiplierText(points) {
  const multiplier = Math.exp(points / model.scale.factor);
  return `×${multiplier < 0.1 ? multiplier.toPrecision(2) : multiplier.toFixed(2)}`;
}

// "income: < 23000". In a pair, each side names its column.
function levelLabel({ feature, sides }) {
  const named = sides.map(({ column, level }) => [isolated(sides.length > 1 ? column : feature), ": ", isolated(level)]);
  return joined(named, ", and ");
}

// A probability and the threshold, with enough digits to tell them apart, as in report/text/results.py.
function comparedTexts(probability) {
  const percent = (share, digits) => `${Number((100 * share).toPrecision(digits))}%`;
  let digits = 4;
  if (Math.abs(probability - model.threshold) >= 0.001) return [probabilityText(probability), percent(model.threshold, digits)];
  while (digits < 10 && percent(probability, digits) === percent(model.threshold, digits)) digits++;
  return [percent(probability, digits), percent(model.threshold, digits)];
}

function decisionSentences({ probability, decision, rule }, isWhatIf) {
  const [shown, threshold] = comparedTexts(probability);
  const side = probability > model.threshold ? "above" : "not above";
  const cause = rule === null ? [] : [", by the rule ", isolated(rule), ", which overrides the threshold"];
  return [
    element("b", {}, isWhatIf ? "The decision would be: " : "Decision: ", isolated(model.decisions[decision])),
    ...cause,
    ". The probability that ",
    isolated(model.outcome),
    ` is ${shown}, which is ${side} the threshold of ${threshold}.`,
  ];
}

// The result in a few words, for comparing it with another.
function briefText(result) {
  if (model.kind === "classes") return [isolated(result.predicted), `, at ${probabilityText(result.probability)}`];
  if ("rate" in result) return [result.prediction === null ? "no prediction" : amountText(result.prediction)];
  const decision = model.threshold === null ? [] : [", ", isolated(model.decisions[result.decision])];
  return [probabilityText(result.probability), ...decision];
}
