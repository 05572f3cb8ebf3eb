// The calculator: keeps the form's values, and shows what follows from them.

const startValues = new Map(model.cards.flatMap((card) => card.columns.map(({ name, start }) => [name, start])));
const ownResult = resultOf(startValues);
const values = new Map();
let shownCard = null;
let fields = [];

// A result that ignored a value would look like an answer, so none is shown until every value can be read.
function show() {
  showCard(cardOf(values));
  showSubject(fields, ownResult);
  const unread = fields.filter((field) => field.problem).map((field) => isolated(field.name));
  byId("problem").replaceChildren(...(unread.length ? ["There is no result until you correct ", ...joined(unread, ", "), "."] : []));
  byId("problem").hidden = !unread.length;
  if (unread.length) {
    clearResult();
    for (const { points } of fields) points.replaceChildren();
    return;
  }
  const result = resultOf(values);
  showResult(result, fields.some((field) => field.isChanged));
  showEvidence(result, fields);
  if (model.recourse) showWays(values, result.decision, tryChanges);
}

// Another card has other fields and levels. What was typed stays, and so do the fields that choose the card.
function showCard(card) {
  if (card === shownCard) return;
  shownCard = card;
  const kept = fields.slice(0, sourcesOf([model.segment]).length);
  for (const { node } of fields.slice(kept.length)) node.remove();
  const added = card.columns.map((column, index) => makeField(column, index, values)).slice(kept.length);
  fields = [...kept, ...added];
  byId("sums").before(...added.map((field) => field.node));
  for (const field of added) field.fill(values.get(field.name));
  showFound();
}

function tryChanges(changes) {
  for (const [name, text] of changes) values.set(name, text);
  showCard(cardOf(values));
  const changed = fields.filter((field) => changes.some(([name]) => name === field.name));
  for (const field of changed) field.fill(values.get(field.name));
  if (byId("find")) byId("find").value = "";
  showFound();
  show();
  changed[0].control.focus();
}

function reset() {
  for (const [name, start] of startValues) values.set(name, start);
  for (const { node } of fields) node.remove();
  [fields, shownCard] = [[], null];
  show();
}

// The sums are hidden with any field, since what is left would not add up.
function showFound() {
  const wanted = byId("find")?.value.trim().toLowerCase() ?? "";
  for (const { name, node } of fields) node.hidden = !name.toLowerCase().includes(wanted);
  byId("sums").hidden = wanted !== "";
}

byId("fields").addEventListener("input", show);
byId("reset").addEventListener("click", reset);
byId("find")?.addEventListener("input", showFound);
reset();
