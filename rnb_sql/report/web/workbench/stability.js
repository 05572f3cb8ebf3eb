// A column over time: each bin's mean and share in each period, and each period's figures.

const TIME_CHART = { left: 44, right: 18, top: 10, bottom: 190, height: 212 };
const STATUS_TONES = { stable: "fine", watch: "wary", alarm: "bad" };

// The period with the worst status, and among those the highest PSI
function leastStable(byPeriod) {
  const severity = period => Object.keys(STATUS_TONES).indexOf(period.status);
  return byPeriod.reduce((worst, period) =>
    (severity(period) - severity(worst) || period.psi - worst.psi) > 0 ? period : worst,
  );
}

function drawStability({ bins, byPeriod }) {
  const room = byId("over-time").clientWidth,
    width = room < 640 ? room : Math.floor(room / 2) - 12;
  const slot = Math.max(width - TIME_CHART.left - TIME_CHART.right, 0) / periods.length;
  const frame = {
    width,
    slot,
    x: at => TIME_CHART.left + (at + 0.5) * slot,
    colours: binColours(bins),
  };
  const withheld = allRows.rows - total(byPeriod.map(period => period.all.rows));
  const chart = (title, marks) =>
    html(
      "div",
      {},
      html("h3", {}, title),
      svg(
        "svg",
        { width, height: TIME_CHART.height, role: "img", "aria-label": title },
        marks,
        periodNames(frame),
      ),
    );
  return [
    html(
      "div",
      { class: "side-by-side" },
      chart(`${WORDS.mean} of each bin, by period`, meanLines(bins, frame)),
      chart("Share of each bin, by period", shareBars(bins, byPeriod, frame)),
    ),
    html("div", { class: "scroll", tabindex: 0 }, periodTable(byPeriod)),
    withheld > 0 &&
      html(
        "p",
        { class: "quiet small" },
        `The figures by period leave out ${asCount(withheld)} rows ` +
          `(${asShare(withheld / allRows.rows)}), ` +
          "which are in cells so small that they could point to a person.",
      ),
  ];
}

function periodNames({ slot, x, width }) {
  const longest = Math.min(Math.max(...periods.map(name => name.length)), 24) * CHARACTER;
  const every = Math.ceil((longest + 10) / slot);
  return periods.map(
    (name, at) =>
      at % every === 0 &&
      x(at) + longest / 2 < width + 8 &&
      svg(
        "text",
        { x: Math.max(x(at), longest / 2), y: TIME_CHART.bottom + 16, "text-anchor": "middle" },
        shortened(name, 24),
      ),
  );
}

function meanLines(bins, { x, width, colours }) {
  const means = bins
    .flatMap(bin => bin.byPeriod)
    .filter(sums => sums.rows)
    .map(sums => sums.mean);
  const axis = meanAxis([...means, allRows.mean], TIME_CHART.top, TIME_CHART.bottom);
  const numbered = []; // the heights that already have a bin's number
  const hasRoomAt = y => numbered.every(other => Math.abs(other - y) >= 10) && numbered.push(y) > 0;
  const line = (bin, number) => {
    const points = bin.byPeriod.map((sums, at) => ({ ...sums, at })).filter(point => point.rows);
    return (
      points.length > 0 &&
      svg(
        "g",
        { class: "series", "data-bin": number, style: `color: ${colours[number]}` },
        svg("polyline", {
          points: points.map(point => `${x(point.at)},${axis.y(point.mean)}`).join(" "),
        }),
        points.map(point =>
          svg(
            "circle",
            { cx: x(point.at), cy: axis.y(point.mean), r: 2.5 },
            svg("title", {}, `${periods[point.at]}, ${cellTitle({ ...point, label: bin.label })}`),
          ),
        ),
        hasRoomAt(axis.y(points.at(-1).mean)) &&
          svg(
            "text",
            { x: x(points.at(-1).at) + 7, y: axis.y(points.at(-1).mean) + 4 },
            number + 1,
          ),
      )
    );
  };
  return [axis.draw(TIME_CHART.left, width), bins.map(line)];
}

function shareBars(bins, byPeriod, { x, slot, colours }) {
  const y = share => TIME_CHART.bottom - (TIME_CHART.bottom - TIME_CHART.top) * share;
  const reached = periods.map(() => 0);
  const bars = bins.map((bin, number) =>
    svg(
      "g",
      { class: "series", "data-bin": number, style: `color: ${colours[number]}` },
      bin.byPeriod.map((sums, at) => {
        const share = sums.rows ? sums.weight / byPeriod[at].all.weight : 0;
        reached[at] += share;
        return svg(
          "rect",
          {
            x: x(at) - slot * 0.44,
            width: slot * 0.88,
            y: y(reached[at]),
            height: y(0) - y(share),
          },
          svg("title", {}, `${periods[at]}, ${bin.label}: ${asShare(share)}`),
        );
      }),
    ),
  );
  const ticks = [0, 0.5, 1].map(share =>
    svg(
      "text",
      { x: TIME_CHART.left - 6, y: y(share) + 4, "text-anchor": "end" },
      `${100 * share}%`,
    ),
  );
  return [ticks, bars];
}

function periodTable(byPeriod) {
  const row = (heading, cellOf) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, heading),
      byPeriod.map(period => html("td", {}, cellOf(period))),
    );
  return html(
    "table",
    { id: "periods" },
    html(
      "thead",
      {},
      html(
        "tr",
        {},
        html("th", { scope: "col" }, "Period"),
        periods.map(name => html("th", { scope: "col" }, name)),
      ),
    ),
    html(
      "tbody",
      {},
      row("Rows", period => asCount(period.all.rows)),
      row(WORDS.mean, period => asMean(period.all.mean)),
      outcome.kind === "binary" && row("IV", period => asIndex(period.iv)),
      row("PSI", period =>
        period.status === "stable"
          ? asIndex(period.psi)
          : badge(STATUS_TONES[period.status], asIndex(period.psi)),
      ),
    ),
  );
}
