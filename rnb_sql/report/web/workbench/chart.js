// The chart of one column: a dot for each fine bin, a line for each bin, and a handle for each cut.

const CHART = { left: 44, top: 40, bottom: 260, barsTop: 272, barsBottom: 312 };
const SIDE_SLOT = 60,
  SIDE_GAP = 12,
  MIN_SLOT = 2,
  MIN_NAMED_SLOT = 15;
const CHARACTER = 6.4,
  LONGEST_NAME = 16; // pixels, and characters
const STEADY_ROWS = 20; // a smaller fine bin does not stretch the axis

// Where each cell lies. Special codes, missing and rare values stand apart on the right.
function layoutOf(column, bins, room) {
  const mean = place => sumsOf(column, [place]).mean ?? 0;
  const inOrder = bin =>
    hasOrder(column) ? bin.places : bin.places.toSorted((one, other) => mean(one) - mean(other));
  const main = bins.filter(isMain).flatMap(inOrder);
  const side = bins.filter(bin => !isMain(bin)).flatMap(bin => bin.places);
  const sideSlot = Math.min(SIDE_SLOT, room / 12),
    sideWidth = side.length * sideSlot + SIDE_GAP;
  const slot = Math.max((room - CHART.left - sideWidth) / (main.length || 1), MIN_SLOT);
  const mainEnd = CHART.left + slot * main.length;
  const slots = new Map([
    ...main.map((place, at) => [place, { x: CHART.left + at * slot, width: slot }]),
    ...side.map((place, at) => [place, { x: mainEnd + SIDE_GAP + at * sideSlot, width: sideSlot }]),
  ]);
  const edgeX = edge => CHART.left + (edge + 1) * slot;
  const edgeAt = x =>
    Math.min(Math.max(Math.round((x - CHART.left) / slot) - 1, 0), main.length - 2);
  const cellAt = x => Math.min(Math.max(Math.floor((x - CHART.left) / slot), 0), main.length - 1);
  return { slots, mainEnd, width: Math.floor(mainEnd + sideWidth), edgeX, edgeAt, cellAt };
}

function drawChart(view) {
  const { column, bins } = view,
    layout = layoutOf(column, bins, byId("chart").clientWidth);
  const cells = [...layout.slots].map(([place, slot]) => ({ ...binOf(column, [place]), ...slot }));
  const steady = cells.filter(cell => cell.rows >= STEADY_ROWS);
  const means = (steady.length > 1 ? steady : cells.filter(cell => cell.rows)).map(
    cell => cell.mean,
  );
  const axis = meanAxis([...means, allRows.mean], CHART.top, CHART.bottom),
    overall = axis.y(allRows.mean);
  const named = cells.filter(cell => cell.role !== "range" && cell.width >= MIN_NAMED_SLOT);
  const slanted = named.some(cell => cell.label.length * CHARACTER > cell.width);
  const longest = Math.min(Math.max(0, ...named.map(cell => cell.label.length)), LONGEST_NAME);
  const height = CHART.barsBottom + 22 + slanted * longest * CHARACTER * 0.6;
  const heaviest = Math.max(...cells.map(cell => cell.weight));
  return svg(
    "svg",
    { width: layout.width, height, role: "group", "aria-label": `Bins of ${column.name}` },
    bins.map((bin, at) => stripe(bin, at, layout)),
    axis.draw(CHART.left, layout.width),
    svg("text", { x: CHART.left - 6, y: CHART.barsBottom - 4, "text-anchor": "end" }, "Rows"),
    svg("line", { class: "overall", x1: CHART.left, x2: layout.width, y1: overall, y2: overall }),
    bins.filter(bin => bin.rows).map(bin => binMark(bin, column, layout, axis)),
    cells.map(cell => cellMark(cell, view, axis, heaviest)),
    named.map(cell => cellName(cell, slanted)),
    column.editing === "cuts" && cutMarks(view, layout),
  );
}

function extentOf(bin, { slots }) {
  const own = bin.places.map(place => slots.get(place));
  return { x: Math.min(...own.map(slot => slot.x)), width: total(own.map(slot => slot.width)) };
}

const stripe = (bin, at, layout) =>
  svg("rect", {
    class: at % 2 ? "stripe" : "stripe shaded",
    "data-bin": at,
    ...extentOf(bin, layout),
    y: CHART.top,
    height: CHART.barsBottom - CHART.top,
  });

function binMark(bin, column, layout, { y }) {
  const { x, width } = extentOf(bin, layout),
    [low, high] = interval(bin, column).map(y);
  return svg(
    "g",
    { class: `bin ${toneOf(bin)}` },
    svg("rect", { x, width, y: high, height: low - high }),
    svg("line", { x1: x, x2: x + width, y1: y(bin.mean), y2: y(bin.mean) }),
  );
}

const cellTitle = cell => `${cell.label}: ${asCount(cell.rows)} rows, ${asMean(cell.mean)}`;

function cellMark(cell, view, { y }, heaviest) {
  const [place] = cell.places,
    { x, width } = cell,
    gap = Math.min(width * 0.15, 12);
  const height = ((CHART.barsBottom - CHART.barsTop) * cell.weight) / heaviest;
  const canSelect = view.canGroup(place);
  return svg(
    "g",
    {
      class: ["cell", canSelect && "selectable", view.selected.has(place) && "selected"]
        .filter(Boolean)
        .join(" "),
      click: canSelect && (() => view.toggle(place)),
    },
    svg("title", {}, cellTitle(cell)),
    svg("rect", { class: "area", x, width, y: CHART.top, height: CHART.barsBottom - CHART.top }),
    svg("rect", {
      class: "bar",
      x: x + gap,
      width: width - 2 * gap,
      y: CHART.barsBottom - height,
      height,
    }),
    cell.rows > 0 &&
      svg("circle", { cx: x + width / 2, cy: y(cell.mean), r: width < 8 ? 1.8 : 2.8 }),
  );
}

function cellName(cell, slanted) {
  const x = cell.x + cell.width / 2,
    y = CHART.barsBottom + 14;
  if (!slanted) return svg("text", { x, y, "text-anchor": "middle" }, cell.label);
  const transform = `rotate(-40 ${x + 4} ${y - 2})`;
  const name = shortened(cell.label, Math.min(LONGEST_NAME, Math.floor(x / CHARACTER / 0.75)));
  return svg("text", { x: x + 4, y: y - 2, "text-anchor": "end", transform }, name);
}

const edgeText = edge => edge.above.replace(/^>= /, "");

function cutMarks(view, layout) {
  const { column, choice } = view;
  if (!column.edges.length) return [];
  const ghost = svg(
    "g",
    { class: "ghost" },
    svg("line", { y1: CHART.top - 14, y2: CHART.barsBottom }),
    svg("text", { y: CHART.top - 28, "text-anchor": "middle" }),
  );
  const xOf = event => event.clientX - byId("chart").firstChild.getBoundingClientRect().left;
  const edgeUnder = event => layout.edgeAt(xOf(event));
  const hover = event => {
    const edge = edgeUnder(event),
      cell = binOf(column, [layout.cellAt(xOf(event))]);
    ghost.setAttribute("transform", `translate(${layout.edgeX(edge)})`);
    ghost.lastChild.textContent = `Cut at ${edgeText(column.edges[edge])}`;
    surface.firstChild.textContent = cellTitle(cell);
  };
  const surface = svg(
    "rect",
    {
      class: "surface",
      x: CHART.left,
      width: layout.mainEnd - CHART.left,
      y: CHART.top - 24,
      height: CHART.barsBottom - CHART.top + 24,
      pointermove: hover,
      click: event => view.addCut(edgeUnder(event)),
    },
    svg("title", {}),
  );
  const handles = choice.cuts.map((_, at) => cutHandle(view, at, layout, edgeUnder));
  return [surface, ghost, cutNames(view, layout), handles];
}

// Under the chart: as many cuts as there is room for, and then other edges to give the scale
function cutNames({ column, choice }, layout) {
  const taken = [];
  const named = (edge, isCut) => {
    const x = layout.edgeX(edge),
      text = edgeText(column.edges[edge]);
    const half = (text.length * CHARACTER) / 2,
      gap = isCut ? 6 : 44;
    if (taken.some(other => Math.abs(other.x - x) < other.half + half + gap)) return null;
    taken.push({ x, half });
    return svg(
      "text",
      { class: isCut && "cut-name", x, y: CHART.barsBottom + 14, "text-anchor": "middle" },
      text,
    );
  };
  return [
    choice.cuts.map(edge => named(edge, true)),
    column.edges.map((_, edge) => named(edge, false)),
  ];
}

function cutHandle(view, at, layout, edgeUnder) {
  const { column, choice } = view,
    edge = choice.cuts[at],
    text = edgeText(column.edges[edge]);
  const moved = to => withCutMoved(column, choice, at, to);
  const remove = () => view.edit(withoutCut(choice, edge), `cut ${Math.max(at - 1, 0)}`);
  const keydown = event => {
    const steps = {
      ArrowLeft: -1,
      ArrowDown: -1,
      ArrowRight: 1,
      ArrowUp: 1,
      PageDown: -5,
      PageUp: 5,
      Home: -Infinity,
      End: Infinity,
    };
    if (event.key in steps) view.edit(moved(edge + steps[event.key]));
    else if (event.key === "Delete" || event.key === "Backspace") remove();
    else return;
    event.preventDefault();
  };
  const pointerdown = event =>
    view.drag(event, `cut ${at}`, later => moved(edgeUnder(later)), remove);
  return svg(
    "g",
    {
      class: "cut",
      transform: `translate(${layout.edgeX(edge)})`,
      "data-key": `cut ${at}`,
      tabindex: 0,
      role: "slider",
      "aria-label": `Cut ${at + 1}`,
      "aria-valuetext": text,
      "aria-valuemin": 0,
      "aria-valuemax": column.edges.length - 1,
      "aria-valuenow": edge,
      keydown,
      pointerdown,
    },
    svg("rect", {
      class: "reach",
      x: -5,
      width: 10,
      y: CHART.top,
      height: CHART.barsBottom - CHART.top,
    }),
    svg("rect", { class: "reach", x: -11, width: 22, y: CHART.top - 28, height: 28 }),
    svg("line", { y1: CHART.top - 6, y2: CHART.barsBottom }),
    svg("rect", { class: "grip", x: -5, width: 10, y: CHART.top - 22, height: 18, rx: 3 }),
    svg("text", { y: CHART.top - 28, "text-anchor": "middle" }, text),
  );
}
