// Holds the state and its history, lists the columns, and connects the controls.

const DOUBLE_CLICK_MS = 450,
  STATUS_MS = 9000;
const MAX_SPEC_BYTES = 8 << 20;

let state = { spec: startingSpec, choices: columns.map(startingChoice) };
let savedState = state,
  fileName = "bins.toml",
  statusTimer;
const past = [],
  future = [];
let current = 0; // the place of the open column
let selected = new Set(); // its cells that are about to be grouped
const unfolded = new Set(); // its cells that a long group shows on request
let lastPress = {};

function commit(next, focusKey) {
  past.push(state);
  future.length = 0;
  state = next;
  draw(focusKey);
}

const withChoice = (at, choice) => ({ ...state, choices: state.choices.with(at, choice) });

// Undoes or redoes, and shows the column that this changes.
function travel(from, to) {
  if (!from.length) return;
  const before = state;
  to.push(state);
  state = from.pop();
  const changed = range(0, columns.length).filter(at => state.choices[at] !== before.choices[at]);
  show(changed.length === 1 ? changed[0] : current);
}

function show(at, focusKey) {
  current = at;
  selected = new Set();
  unfolded.clear();
  draw(focusKey);
}

function say(text) {
  byId("status").textContent = text;
  clearTimeout(statusTimer);
  statusTimer = setTimeout(() => fill(byId("status")), STATUS_MS);
}

// Why the column cannot be dropped or kept, if it cannot
function lockOf({ name }) {
  if (isListedIn(state.spec, "protected", name)) return "The spec protects it.";
  return isRequired(state.spec, name) ? "The spec requires it, or has it in a pair." : null;
}

const toggleKept = at =>
  commit(withChoice(at, { ...state.choices[at], kept: !state.choices[at].kept }));

// A whole drag is one step to undo. The chart is drawn anew as it goes, so its frame listens.
function drag(event, key, choiceAt, onDoubleClick) {
  if (event.button) return;
  event.preventDefault();
  const isSecond = lastPress.key === key && event.timeStamp - lastPress.time < DOUBLE_CLICK_MS;
  lastPress = isSecond ? {} : { key, time: event.timeStamp };
  if (isSecond) return onDoubleClick();
  const before = state,
    frame = byId("chart"),
    listening = new AbortController();
  const cutsIn = each => String(each.choices[current].cuts);
  const move = later => {
    const next = withChoice(current, choiceAt(later));
    if (cutsIn(next) === cutsIn(state)) return;
    [state, lastPress] = [next, {}];
    drawColumn(currentView());
    focus(key);
  };
  const finish = () => {
    listening.abort();
    const after = state;
    state = before;
    if (cutsIn(after) !== cutsIn(before)) commit(after, key);
  };
  focus(key);
  frame.setPointerCapture(event.pointerId);
  frame.addEventListener("pointermove", move, { signal: listening.signal });
  for (const end of ["pointerup", "pointercancel"]) {
    frame.addEventListener(end, finish, { signal: listening.signal });
  }
}

// What the parts of the open column are drawn from, and the edits that they can ask for
function currentView() {
  const column = columns[current],
    choice = state.choices[current],
    { spec } = state;
  const bins = binsOf(column, choice),
    hasMissingRule = keysFor(spec, column.name).has("missing");
  const edit = (next, focusKey) => {
    selected = new Set();
    commit(withChoice(current, next), focusKey);
  };
  return {
    column,
    choice,
    spec,
    bins,
    selected,
    unfolded,
    unfold: places => {
      for (const place of places) unfolded.add(place);
      draw(`value ${places[0]}`);
    },
    edit,
    drag,
    say,
    byPeriod: overTime(bins, column),
    lock: lockOf(column),
    toggleKept: () => toggleKept(current),
    canGroup: place =>
      column.editing === "groups" &&
      ["value", !hasMissingRule && "missing"].includes(column.cells[place]?.role),
    toggle: place => {
      if (!selected.delete(place)) selected.add(place);
      draw();
    },
    group: places => edit(withGroup(column, choice, places), `value ${places[0]}`),
    ungroup: places => edit(withValuesApart(column, choice, places), `value ${places[0]}`),
    addCut: (edge, focusKey) => {
      const next = withCuts(choice, [...choice.cuts, edge]);
      edit(next, focusKey ?? `cut ${next.cuts.indexOf(edge)}`);
    },
  };
}

const summaries = new WeakMap(); // by choice, so that an edit works out only its own column's

function summaryOf(at) {
  const column = columns[at],
    choice = state.choices[at];
  if (!summaries.has(choice)) {
    const bins = binsOf(column, choice);
    summaries.set(
      choice,
      choice.doubt
        ? { strength: null, marks: ["not counted"] }
        : {
            strength: strength(bins),
            marks: [
              !hasStartingBins(column, choice) && "edited",
              (column.suspect || column.is_screened_out) && "suspect",
              (column.reordered || overTime(bins, column).some(each => each.status !== "stable")) &&
                "unstable",
            ].filter(Boolean),
          },
    );
  }
  return summaries.get(choice);
}

function drawList() {
  const wanted = folded(byId("filter").value);
  const listed = range(0, columns.length).filter(at => folded(columns[at].name).includes(wanted));
  const strongest = Math.max(
    ...columns.map((_, at) => state.choices[at].kept && summaryOf(at).strength),
  );
  const item = (at, position) => {
    const column = columns[at],
      { kept } = state.choices[at],
      summary = summaryOf(at);
    const lock = lockOf(column),
      width = Math.min((100 * summary.strength) / (strongest || 1), 100);
    const keydown = event => {
      const next = listed[position + { ArrowUp: -1, ArrowDown: 1 }[event.key]];
      if (next === undefined) return;
      event.preventDefault();
      show(next, `column ${next}`);
      document.activeElement.scrollIntoView({ block: "nearest" });
    };
    // Tab passes over all but the open column, and the arrow keys reach the others.
    const tabindex = at === (listed.includes(current) ? current : listed[0]) ? 0 : -1;
    return html(
      "li",
      { class: kept ? null : "dropped", "aria-current": at === current && "true" },
      html("input", {
        type: "checkbox",
        checked: kept,
        disabled: Boolean(lock),
        title: lock,
        tabindex,
        "data-key": `keep ${at}`,
        "aria-label": `Keep ${column.name}`,
        change: () => toggleKept(at),
      }),
      button(
        `column ${at}`,
        [
          html(
            "span",
            {},
            html("bdi", {}, column.name),
            summary.marks.map(mark =>
              html("small", { class: mark === "edited" ? "quiet" : "warning" }, mark),
            ),
          ),
          html("span", { class: "figure" }, asStrength(summary.strength)),
          html("i", { style: `width: ${width}%` }),
        ],
        () => show(at, `column ${at}`),
        { keydown, tabindex },
      ),
    );
  };
  fill(byId("columns"), listed.map(item));
  const kept = state.choices.filter(choice => choice.kept).length;
  byId("kept-count").textContent = `${kept} of ${columns.length} kept`;
}

function focus(key) {
  const find = wanted => document.querySelector(`[data-key="${wanted}"]:not(:disabled, [hidden])`);
  (find(key) ?? byId("column")).focus({ preventScroll: true });
}

function draw(focusKey = document.activeElement?.dataset.key) {
  drawList();
  drawColumn(currentView());
  byId("undo").disabled = !past.length;
  byId("redo").disabled = !future.length;
  if (focusKey) focus(focusKey);
}

function save() {
  if (!state.choices.some(choice => choice.kept)) return say("Keep at least one column to fit.");
  const href = URL.createObjectURL(new Blob([specText(state)], { type: "application/toml" }));
  html("a", { href, download: fileName }).click();
  savedState = state;
  const selects = state.spec.has("select")
    ? " Its key select may still leave out a kept column."
    : "";
  say(`Saved ${fileName}. Give it to a fit as its spec.${selects}`);
}

async function open(file) {
  try {
    if (file.size > MAX_SPEC_BYTES) throw new SpecError("It is too large to be a spec.");
    commit(openSpec(decoded(await file.arrayBuffer())));
  } catch (error) {
    if (!(error instanceof SpecError)) throw error;
    return say(`Did not open ${file.name}. ${error.message}`);
  }
  [savedState, fileName] = [state, file.name];
  const doubted = range(0, columns.length).filter(at => state.choices[at].doubt);
  show(doubted[0] ?? current);
  const uncounted = doubted.map(at => columns[at].name).join(", ");
  const unshown = unshownIn(state.spec).join(", ");
  const sentences = [
    `Opened ${file.name}.`,
    uncounted && `This page cannot count its bins for ${uncounted}.`,
    unshown && `It also names ${unshown}, which this page does not have.`,
  ];
  say(sentences.filter(Boolean).join(" "));
}

function onShortcut(event) {
  if (!event.ctrlKey && !event.metaKey) return;
  const key = event.key.toLowerCase(),
    isTyping = event.target.matches("input:not([type=checkbox])");
  if (key === "s") save();
  else if (key === "z" && !isTyping) travel(...(event.shiftKey ? [future, past] : [past, future]));
  else return;
  event.preventDefault();
}

// Pointing at a bin anywhere picks it out everywhere.
function pickOut(event) {
  const bin = event.target.closest("[data-bin]")?.dataset.bin;
  for (const each of byId("column").querySelectorAll("[data-bin]")) {
    each.classList.toggle("faded", bin !== undefined && each.dataset.bin !== bin);
    each.classList.toggle("picked", each.dataset.bin === bin);
  }
}

byId("strength-name").textContent = WORDS.shortStrength;
byId("mean-name").textContent = WORDS.mean.toLowerCase();
byId("undo").addEventListener("click", () => travel(past, future));
byId("redo").addEventListener("click", () => travel(future, past));
byId("save").addEventListener("click", save);
byId("open").addEventListener("click", () => byId("file").click());
byId("file").addEventListener("change", async ({ target }) => {
  if (target.files.length) await open(target.files[0]);
  target.value = ""; // so that the same file can be opened again
});
byId("filter").addEventListener("input", drawList);
byId("column").addEventListener("pointerover", pickOut);
byId("column").addEventListener("pointerleave", pickOut);
addEventListener("keydown", onShortcut);
addEventListener("beforeunload", event => state !== savedState && event.preventDefault());
let drawnWidth = innerWidth;
addEventListener("resize", () => {
  // A phone's keyboard changes only the height, and drawing again would close it.
  if (innerWidth !== drawnWidth) draw();
  drawnWidth = innerWidth;
});
draw();
