// The binning table. Every edit that the chart offers can be made here by keyboard.

const SMALL_SHARE = 0.01;
const SHOWN_VALUES = 4;

// From blue to orange in the order of risk, which ties a row to its line over time
function binColours(bins) {
  const ranked = bins.filter(bin => bin.rows).sort((one, other) => one.mean - other.mean);
  if (outcome.is_favourable) ranked.reverse();
  return bins.map(bin => {
    const share = (100 * Math.max(ranked.indexOf(bin), 0)) / Math.max(ranked.length - 1, 1);
    return `color-mix(in oklch, var(--worse) ${share}%, var(--better))`;
  });
}

// A narrow screen has no room for the details.
const TABLE_FIGURES = [
  { heading: "Rows", text: bin => asCount(bin.rows) },
  { heading: "Share", text: bin => asShare(bin.weight / allRows.weight), isDetail: true },
  (outcome.has_exposure || outcome.kind === "time") && {
    heading: outcome.kind === "time" ? "Periods at risk" : "Exposure",
    text: bin => asTotal(bin.exposure),
    isDetail: true,
  },
  {
    heading: outcome.is_weighted ? `${WORDS.amount}, weighted` : WORDS.amount,
    text: bin => asTotal(bin.amount),
    isDetail: true,
  },
  { heading: WORDS.mean, text: bin => asMean(bin.mean) },
].filter(Boolean);

function drawTable(view) {
  const { bins } = view,
    colours = binColours(bins);
  const largest = Math.max(...bins.map(bin => Math.abs(evidence(bin) ?? 0))) || 1;
  const figures = bin =>
    TABLE_FIGURES.map(({ text, isDetail }) =>
      html("td", { class: isDetail && "detail" }, text(bin)),
    );
  const heading = (text, isDetail) =>
    html("th", { scope: "col", class: isDetail && "detail" }, text);
  const row = (bin, at) =>
    html(
      "tr",
      { "data-bin": at, ...dropTarget(view, bin) },
      html(
        "th",
        { scope: "row" },
        html(
          "div",
          { class: "bin-name" },
          html("i", { class: "swatch", style: `background: ${colours[at]}` }, at + 1),
          binName(view, bin),
        ),
      ),
      figures(bin),
      html("td", { class: bin.rows > 0 && toneOf(bin) }, asEvidence(evidence(bin))),
      html("td", { class: "plot" }, evidenceBar(bin, largest)),
      html("td", {}, asStrength(contribution(bin))),
      html("td", { class: "row-edits" }, rowEdits(view, bin, at)),
    );
  return html(
    "table",
    {},
    html(
      "thead",
      {},
      html(
        "tr",
        {},
        heading("Bin"),
        TABLE_FIGURES.map(each => heading(each.heading, each.isDetail)),
        heading(WORDS.evidence),
        html("td", { class: "plot" }),
        heading(WORDS.shortStrength),
        html("td", {}),
      ),
    ),
    html("tbody", {}, bins.map(row)),
    html(
      "tfoot",
      {},
      html(
        "tr",
        {},
        html("th", { scope: "row" }, "All"),
        figures(allRows),
        html("td", {}),
        html("td", { class: "plot" }),
        html("td", {}, asStrength(strength(bins))),
        html("td", {}),
      ),
    ),
  );
}

function binName(view, bin) {
  const remark =
    bin.role === "rare"
      ? "no points"
      : bin.weight < SMALL_SHARE * allRows.weight && (bin.rows ? "small" : "empty");
  const names = bin.places.some(view.canGroup)
    ? valueChips(view, bin)
    : html("bdi", { class: "label" }, bin.label);
  return html(
    "span",
    { class: "values" },
    names,
    remark && html("small", { class: "quiet" }, remark),
  );
}

// A long group shows its commonest values, until the rest are asked for.
function valueChips(view, bin) {
  const rows = place => sumsOf(view.column, [place]).rows;
  const isLong = bin.places.length > SHOWN_VALUES + 1;
  const places = isLong ? bin.places.toSorted((one, other) => rows(other) - rows(one)) : bin.places;
  const hidden = places
    .slice(isLong ? SHOWN_VALUES : Infinity)
    .filter(place => !view.unfolded.has(place) && !view.selected.has(place));
  return [
    places.map(place => valueChip(view, place, hidden.includes(place))),
    hidden.length > 0 &&
      button(`more ${places[0]}`, `and ${hidden.length} more`, () => view.unfold(hidden), {
        class: "more",
      }),
  ];
}

const valueChip = (view, place, hidden) =>
  button(
    `value ${place}`,
    html("bdi", {}, view.column.cells[place].label),
    () => view.toggle(place),
    {
      class: "chip label",
      hidden,
      "aria-pressed": String(view.selected.has(place)),
      draggable: "true",
      dragstart: event => event.dataTransfer.setData("application/x-fine-bin", place),
    },
  );

// A value that is dropped on a row joins it, with any others that are selected.
function dropTarget(view, bin) {
  if (!bin.places.every(view.canGroup)) return {};
  return {
    dragover: event =>
      event.dataTransfer.types.includes("application/x-fine-bin") && event.preventDefault(),
    drop: event => {
      event.preventDefault();
      const place = Number(event.dataTransfer.getData("application/x-fine-bin"));
      if (view.canGroup(place)) view.group([...bin.places, place, ...view.selected]);
    },
  };
}

function evidenceBar(bin, largest) {
  const value = evidence(bin) ?? 0,
    width = (50 * Math.abs(value)) / largest;
  const style = `left: ${value < 0 ? 50 - width : 50}%; width: ${width}%`;
  return html("div", { class: "track" }, html("i", { class: toneOf(bin), style }));
}

function rowEdits(view, bin, at) {
  const { column, choice, bins } = view,
    next = bins[at + 1];
  if (!isMain(bin) || column.editing === "fixed") return [];
  const split = () =>
    view.edit(
      column.editing === "cuts"
        ? withCuts(choice, [...choice.cuts, bestEdge(column, bin)])
        : withValuesApart(column, choice, bin.places),
    );
  const join = () => view.edit(withBinsJoined(column, choice, bin, next));
  return [
    button(`split ${at}`, "Split", split, {
      disabled: bin.places.length < 2,
      "aria-label": `Split bin ${at + 1}`,
    }),
    button(`join ${at}`, "Join ↓", join, {
      disabled: !(next && isMain(next)),
      "aria-label": `Join bin ${at + 1} with the next`,
    }),
  ];
}
