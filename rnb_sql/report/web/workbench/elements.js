// Builds elements and writes figures. Text only ever enters the page as a text node.

const byId = id => document.getElementById(id);

// An attribute that is a function listens for the event of that name.
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value != null)
      element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(child => child || child === 0));
  return element;
}

const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// After the page is drawn again, the focus returns to the element with the same key.
const button = (key, text, click, attributes = {}) =>
  html("button", { "data-key": key, click, ...attributes }, text);
const badge = (tone, text) => html("span", { class: `badge ${tone}` }, text);

function formatter(options) {
  const format = new Intl.NumberFormat("en", options);
  return value => (value === null ? "–" : format.format(value).replace("-", "−"));
}

const decimals = digits => ({ minimumFractionDigits: digits, maximumFractionDigits: digits });
const asCount = formatter(decimals(0));
const asShare = formatter({ style: "percent", ...decimals(1) });
const asIndex = formatter({ ...decimals(3), signDisplay: "negative" });
const asAmount = formatter({ maximumSignificantDigits: 4 });
const asTotal = value => (Math.abs(value) < 100 ? asAmount : asCount)(value);
const asRate = formatter({ style: "percent", ...decimals(allRows.mean < 0.02 ? 2 : 1) });
const asMean = isProbability ? asRate : asAmount;
const asTick = formatter({
  style: isProbability ? "percent" : "decimal",
  maximumSignificantDigits: 3,
  notation: "compact",
});
const asStrength =
  outcome.kind === "binary" ? asIndex : formatter({ style: "percent", ...decimals(2) });
const asSigned = formatter({
  signDisplay: "exceptZero",
  ...(isAdditive ? { maximumSignificantDigits: 4 } : decimals(3)),
});
const asEvidence = value =>
  isProbability || isAdditive || value === null ? asSigned(value) : `×${asIndex(Math.exp(value))}`;

const WORDS = {
  mean:
    { binary: "Rate", time: "Hazard" }[outcome.kind] ?? (outcome.has_exposure ? "Rate" : "Mean"),
  amount: { binary: "Positives", time: "Events" }[outcome.kind] ?? "Total",
  evidence: isProbability ? "Evidence" : isAdditive ? "Difference" : "Relativity",
  strength: outcome.kind === "binary" ? "Information value" : "Deviance explained",
  shortStrength: outcome.kind === "binary" ? "IV" : "Explained",
};

const toneOf = bin => (bin.mean > allRows.mean !== outcome.is_favourable ? "worse" : "better");
const shortened = (text, length) =>
  [...text].length > length ? `${[...text].slice(0, length - 1).join("")}…` : text;

// An axis with round ticks that covers the means, from `bottom` up to `top` in pixels
function meanAxis(means, top, bottom) {
  const least = isAdditive ? Math.min(...means) : 0,
    span = Math.max(...means) - least || 1;
  const magnitude = 10 ** Math.floor(Math.log10(span / 5));
  const step = magnitude * [1, 2, 5, 10].find(factor => factor * magnitude >= span / 5.001);
  const steps = range(Math.floor(least / step), Math.ceil((least + span) / step - 1e-9) + 1);
  const ticks = steps.map(each => each * step),
    low = ticks[0],
    high = ticks.at(-1);
  const y = mean => bottom - (bottom - top) * Math.min(Math.max((mean - low) / (high - low), 0), 1);
  const draw = (left, right) =>
    ticks.map(tick => [
      svg("line", { class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) }),
      svg("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, asTick(tick)),
    ]);
  return { y, draw };
}
