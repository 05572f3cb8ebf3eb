// The open column: its figures, remarks and tools, around the chart and the tables.

const HINTS = {
  cuts:
    "Click to add a cut, drag to move one, and double-click to remove it. " +
    "On a cut, the arrow keys move it and Delete removes it.",
  groups:
    "Select values in the chart or the table and group them, or drag a value onto another row.",
  fixed:
    "These bins are the fit's own. The column can be kept or dropped here, and grouped in a spec.",
};

function drawColumn(view) {
  const { column, choice } = view;
  fill(byId("name"), html("bdi", {}, column.name));
  fill(
    byId("keep"),
    button("keep", choice.kept ? "Drop column" : "Keep column", view.toggleKept, {
      disabled: Boolean(view.lock),
      title: view.lock,
    }),
  );
  fill(
    byId("remarks"),
    remarks(view)
      .filter(Boolean)
      .map(each => html("p", { class: "remark" }, each)),
  );
  byId("counted").hidden = Boolean(choice.doubt);
  const parts = { tiles, tools, chart: drawChart, bins: drawTable, "over-time": drawStability };
  for (const [id, draw] of Object.entries(parts)) {
    const isShown = !choice.doubt && (id !== "over-time" || periods.length > 0);
    fill(byId(id), isShown && draw(view));
  }
  byId("hint").textContent = HINTS[column.editing];
}

function remarks(view) {
  const { column, choice } = view;
  const approximate = () => view.edit({ ...choice, doubt: null });
  return [
    choice.doubt && [
      badge("bad", "not counted"),
      ` ${choice.doubt} So no counts are shown, and saving keeps the ` +
        `spec's own bins. ${COUNT_AGAIN} `,
      column.editing !== "fixed" && button("nearest", "Use the nearest bins instead", approximate),
    ],
    !choice.kept && [html("b", {}, "Dropped."), " A fit with the saved spec will not use it."],
    column.left_out && `Left to itself, a fit would leave it out: ${column.left_out}.`,
    column.suspect && `Check that it is known before the outcome: ${column.suspect}.`,
    column.hides_levels &&
      `Values that fewer than ${column.min_people} people hold are counted ` +
        "together here, and the saved spec gives them no points.",
    column.is_grouped_by_fit &&
      "With this many values, groups that follow the outcome look better than they are. " +
        "A fit allows for that in its own groups, but takes yours as they stand.",
    column.reordered && `With the starting bins, the order of risk ${column.reordered}.`,
  ];
}

function tiles({ column, bins, byPeriod }) {
  const tile = (name, value, remark) =>
    html(
      "div",
      {},
      html("dt", {}, name),
      html("dd", {}, value),
      html("dd", { class: "quiet" }, remark),
    );
  const atStart = binsOf(column, startingChoice(column));
  const smallest = Math.min(...bins.filter(isMain).map(bin => bin.weight), allRows.weight);
  const worst = byPeriod.length > 0 && leastStable(byPeriod);
  return [
    tile(
      WORDS.strength,
      asStrength(strength(bins)),
      `${asStrength(strength(atStart))} at the start`,
    ),
    outcome.kind === "binary" &&
      tile("AUC", asIndex(auc(bins)), `Gini ${asIndex(2 * auc(bins) - 1)}`),
    tile("Bins", bins.length, `smallest holds ${asShare(smallest / allRows.weight)}`),
    hasOrder(column) &&
      tile("Trend", trend(bins.filter(isMain)), `of the ${WORDS.mean.toLowerCase()}`),
    worst &&
      tile("Worst PSI", asIndex(worst.psi), [
        badge(STATUS_TONES[worst.status], worst.status),
        ` in ${worst.name}`,
      ]),
  ];
}

function tools(view) {
  const { column, choice, bins } = view,
    selected = [...view.selected];
  if (column.editing === "fixed") return [];
  const isMonotone = ["flat", "rising", "falling"].includes(trend(bins.filter(isMain)));
  const isGrouped = place => choice.groups.some(group => group.includes(place));
  const start = { ...startingChoice(column), kept: choice.kept };
  return [
    column.editing === "cuts"
      ? cutForm(view)
      : [
          button("group", "Group", () => view.group(selected), { disabled: selected.length < 2 }),
          button("ungroup", "Ungroup", () => view.ungroup(selected), {
            disabled: !selected.some(isGrouped),
          }),
        ],
    hasOrder(column) &&
      button("monotone", "Make monotone", () => view.edit(madeMonotone(column, choice)), {
        disabled: isMonotone,
      }),
    button(
      "clear",
      column.editing === "cuts" ? "Remove all cuts" : "Ungroup all",
      () => view.edit({ ...choice, cuts: [], groups: [] }),
      { disabled: !choice.cuts.length && !choice.groups.length },
    ),
    button("reset", "Reset", () => view.edit(start), { disabled: hasStartingBins(column, choice) }),
  ];
}

function cutForm(view) {
  const { column } = view;
  const input = html("input", {
    "data-key": "new cut",
    "aria-label": "New cut",
    required: true,
    disabled: !column.edges.length,
    ...(column.is_date ? { type: "date" } : { type: "number", step: "any", placeholder: "Cut at" }),
  });
  const submit = event => {
    event.preventDefault();
    const typed = input.value,
      value = edgeValue(new Literal(typed)),
      edge = nearestEdge(column, value);
    const { toml } = column.edges[edge];
    view.addCut(edge, "new cut");
    if (edgeValue(new Literal(toml)) !== value) {
      view.say(
        `No fine bin ends at ${typed}, so the cut is at ${toml}. For ${typed} itself, write ` +
          "it in the spec and run explore again with that.",
      );
    }
  };
  return html("form", { submit }, input, html("button", { disabled: input.disabled }, "Add cut"));
}
