// The figures of a set of bins, from their sums.

const counts = JSON.parse(document.getElementById("counts").textContent);
const { outcome, limits, periods, columns } = counts;
const isProbability = outcome.power === null;
const isAdditive = outcome.power === 0; // an amount that can be negative

const total = numbers => numbers.reduce((sum, each) => sum + each, 0);
const range = (start, end) => Array.from({ length: end - start }, (_, step) => start + step);

// Adds up lists of rows, weight, exposure and the outcome's total.
function added(lists) {
  const [rows, weight, exposure, amount] = range(0, 4).map(at =>
    total(lists.map(each => each[at])),
  );
  return { rows, weight, exposure, amount, mean: rows ? amount / exposure : null };
}

const allRows = added(columns[0].cells.map(cell => cell.sums));

// The weight of evidence, or the log of a mean over the overall one, or their difference.
function evidence(bin, all = allRows) {
  if (!bin.rows) return null;
  if (isAdditive) return bin.mean - all.mean;
  if (!isProbability) return bin.amount ? Math.log(bin.mean / all.mean) : null;
  const negatives = Math.max(bin.exposure - bin.amount, 0);
  const halfRow = bin.amount && negatives ? 0 : all.weight / all.rows / 2;
  return Math.log((((bin.amount + halfRow) / (negatives + halfRow)) * (1 - all.mean)) / all.mean);
}

const relativeEntropy = (own, other) => (own > 0 ? own * Math.log(own / other) : 0);

function unitDeviance(own, mean) {
  switch (outcome.power) {
    case null:
      return 2 * (relativeEntropy(own, mean) + relativeEntropy(1 - own, 1 - mean));
    case 0:
      return (own - mean) ** 2;
    case 1:
      return 2 * (relativeEntropy(own, mean) - own + mean);
    case 2:
      return 2 * (own / mean - 1 - Math.log(own / mean));
    default:
      return (4 * (Math.sqrt(own) - Math.sqrt(mean)) ** 2) / Math.sqrt(mean);
  }
}

const devianceExplained = bin =>
  bin.rows ? (bin.exposure * unitDeviance(bin.mean, allRows.mean)) / outcome.null_deviance : 0;

function informationValue(bin, all) {
  if (!bin.rows) return 0;
  const negatives = (bin.exposure - bin.amount) / (all.exposure - all.amount);
  return (bin.amount / all.amount - negatives) * evidence(bin, all);
}

// What a bin adds to its column's strength
const contribution = bin =>
  outcome.kind === "binary" ? informationValue(bin, allRows) : devianceExplained(bin);
const strength = bins => total(bins.map(contribution));

// The area under the curve of the outcome against the exposure, with the highest means first
function concentration(bins) {
  let below = 0,
    area = 0;
  for (const bin of bins.filter(each => each.rows).sort((one, other) => one.mean - other.mean)) {
    area += bin.amount * (below + bin.exposure / 2);
    below += bin.exposure;
  }
  return area / allRows.amount / allRows.exposure;
}

const auc = bins => (concentration(bins) - allRows.mean / 2) / (1 - allRows.mean);

// The 95% interval of a bin's mean. It is the score interval, which for a rate is Wilson's.
function interval(bin, column) {
  const noise = (1.96 ** 2 * outcome.dispersion * column.design_effect) / bin.exposure;
  const { mean } = bin;
  if (isAdditive) return [mean - Math.sqrt(noise), mean + Math.sqrt(noise)];
  if (isProbability) {
    const reach = Math.sqrt(noise * Math.max(mean * (1 - mean), 0) + noise ** 2 / 4);
    return [-reach, reach].map(step => (mean + noise / 2 + step) / (1 + noise));
  }
  // An amount is taken for a count with the same variance near its own mean.
  const unit = noise * (mean || allRows.mean) ** (outcome.power - 1);
  const reach = Math.sqrt(unit * mean + unit ** 2 / 4);
  return [-reach, reach].map(step => mean + unit / 2 + step);
}

function trend(bins) {
  const means = bins.filter(bin => bin.rows).map(bin => bin.mean);
  const signs = means
    .slice(1)
    .map((mean, at) => Math.sign(mean - means[at]))
    .filter(Boolean);
  const turns = signs.slice(1).filter((sign, at) => sign !== signs[at]).length;
  if (!signs.length) return "flat";
  if (turns > 1) return `${turns} turns`;
  return (turns ? ["valley", "peak"] : ["falling", "rising"])[Number(signs[0] > 0)];
}

// The population stability index. As in drift, an empty bin counts as half an observation.
function psi(own, others, sizes) {
  const shares = [own, others].map(side => side.map(weight => weight / total(side)));
  return total(
    own.map((_, bin) => {
      const [one, other] = [0, 1].map(
        side => shares[side][bin] || Math.min(0.5 / sizes[side], shares[1 - side][bin]),
      );
      return one ? (one - other) * Math.log(one / other) : 0;
    }),
  );
}

// Each period's sums, with its PSI against all the other periods
function overTime(bins, column) {
  const filled = bins.filter(bin => bin.rows);
  const shownWeights = filled.map(bin => total(bin.byPeriod.map(sums => sums.weight)));
  const shownRows = total(filled.flatMap(bin => bin.byPeriod.map(sums => sums.rows)));
  const chance = limits.chance_by_bins[filled.length];
  return periods.map((name, at) => {
    const all = added(column.cells.map(cell => cell.by_period[at]));
    const own = filled.map(bin => bin.byPeriod[at].weight);
    const others = shownWeights.map((weight, bin) => Math.max(weight - own[bin], 0));
    const sizes = [all.rows, shownRows - all.rows].map(
      rows => rows / outcome.rows_per_observation / column.design_effect,
    );
    if (!sizes.every(Boolean)) return { name, all, psi: null, status: "stable", iv: null };
    const index = psi(own, others, sizes);
    const isSure = index > Math.max(limits.watch_psi, chance * (1 / sizes[0] + 1 / sizes[1]));
    const status = isSure ? (index > limits.alarm_psi ? "alarm" : "watch") : "stable";
    const hasBoth = outcome.kind === "binary" && all.mean > 0 && all.mean < 1;
    const iv = hasBoth ? total(filled.map(bin => informationValue(bin.byPeriod[at], all))) : null;
    return { name, all, psi: index, status, iv };
  });
}
