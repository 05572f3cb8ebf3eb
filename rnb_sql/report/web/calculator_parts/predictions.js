// From a row's score to its prediction, for each kind of outcome, as the scores view works it out.

const linearPredictor = (score) => (score - model.scale.offset) / model.scale.factor;
const logistic = (logOdds) => 1 / (1 + Math.exp(-logOdds));

// The balance of evidence, with the figures of the model's kind of outcome.
function resultOf(values) {
  const card = cardOf(values);
  const balances = card.scorings.map((scoring) => balanceOf(card, scoring, values));
  if (model.kind === "classes") return likeliestClass(balances);
  const [balance] = balances;
  const figures = { binary: decided, time: byPeriod, count: mean, amount: mean }[model.kind];
  const [low, high] = model.has_interval ? intervalOf(card, balance.score, values) : [null, null];
  return { ...balance, segment: card.segment, low, high, ...figures(balance.score, values) };
}

// The ends of the 95% interval of the probability or the prediction, as in scoring/interval_steps.py.
function intervalOf(card, score, values) {
  const { shared, variances, centre_line: [intercept, slope] } = card.scorings[0].uncertainty;
  const variance = card.features.reduce((sum, { readers }, place) => sum + variances[place][crossedBin(readers, values)], shared);
  const margin = model.standard_errors * Math.sqrt(variance);
  const own = linearPredictor(score);
  const centre = intercept + slope * own;
  const ends = [Math.min(centre - margin, own), Math.max(centre + margin, own)];
  return ends.map((end) => (model.kind === "binary" ? logistic(end) : mean(end * model.scale.factor, values).prediction));
}

// The first rule that fires decides, and otherwise the threshold does.
function decided(score, values) {
  const probability = logistic(linearPredictor(score));
  const rule = model.rules.find(
    ({ band, when }) => (!band || (score >= band[0] && score <= band[1])) && when.every((each) => isMet(each, values)),
  );
  return {
    probability,
    decision: model.threshold === null ? null : rule ? rule.to : Number(probability > model.threshold),
    rule: rule?.name ?? null,
    grade: model.grades.find((grade) => probability <= grade.max_probability)?.name ?? null,
  };
}

// A tie goes to the earlier class.
function likeliestClass(balances) {
  const scores = balances.map((balance) => balance.score);
  const highest = Math.max(...scores);
  const weights = scores.map((score) => Math.exp((score - highest) / model.scale.factor));
  const allWeights = weights.reduce((sum, weight) => sum + weight);
  const probabilities = weights.map((weight) => weight / allWeights);
  const place = scores.indexOf(highest);
  return { ...balances[place], predicted: model.outcomes[place], probability: probabilities[place], probabilities };
}

function byPeriod(score) {
  let survival = 1;
  const probabilities = model.period_effects.map((effect) => {
    survival *= logistic(-linearPredictor(score) - effect);
    return 1 - survival;
  });
  return { probability: probabilities.at(-1), probabilities };
}

// There is no prediction for an exposure that is missing.
function mean(score, values) {
  const rate = model.multiplies ? Math.exp(linearPredictor(score)) : score;
  const exposure = model.exposure === null ? 1 : readText(values.get(model.exposure), { form: "number" });
  return { rate, prediction: typeof exposure === "number" && exposure >= 0 ? rate * exposure : null };
}
