// One field of the form: a list of levels, a box to type in, or for a number both, each following the other.

const LONGEST_LIST = 60; // a category with more values is typed, with suggestions

// The field keeps its column's text in `values`.
function makeField(column, index, values) {
  const { name, reader, choices, start, has_rare_values, is_typed } = column;
  const isExposure = name === model.exposure;
  const otherLabel = has_rare_values ? "(other)" : "(unseen)";
  const isRanged = Boolean(reader?.bounds) && choices.length > 0;
  const isListed = isRanged || (reader !== null && !reader.bounds && !reader.words && !is_typed && choices.length <= LONGEST_LIST);
  const listed = [...choices, ["(missing)", ""]];
  const list = element("select", {}, ...(isListed ? listed : []).map(([label]) => new Option(label)));
  list.append(Object.assign(new Option(otherLabel), { disabled: isRanged }));
  const typing = { autocomplete: "off", spellcheck: false, dir: "auto" };
  const box = reader?.words ? element("textarea", { ...typing, rows: 3 }) : element("input", { ...typing, type: "text" });
  const note = element("span", { className: "note", id: `note-${index}` });
  const points = element("span", {});
  const controls = isRanged ? [box, list] : isListed ? [list] : [box];
  controls[0].id = `field-${index}`;
  controls[0].setAttribute("aria-describedby", note.id);
  if (isRanged) list.setAttribute("aria-label", `Level of ${name}`);
  if (!isListed && !reader?.words) {
    box.setAttribute("list", `values-${index}`);
    const suggestions = element("datalist", { id: `values-${index}` });
    for (const [, value] of choices) suggestions.append(new Option(value));
    controls.push(suggestions);
  }
  const caption = element("label", { htmlFor: controls[0].id }, isolated(name));
  const node = element("div", { className: "field" }, caption, element("div", { className: "controls" }, ...controls), points, note);
  const field = { name, node, points, control: controls[0], fill: (text) => set({ text }) };

  // What would surprise someone about a value that can be read.
  function warningFor(text) {
    if (isExposure) return text ? null : "Without the exposure there is a rate, but no prediction.";
    if (!reader || !choices.length) return null;
    if (isFar(column, text)) return `Far outside training, where nearly all were ${column.usual.text}. Check it.`;
    if (binOf(reader, text) < reader.levels) return null;
    const why = has_rare_values ? "Rare or not seen in training" : "Not seen in training";
    return `${why}: ${name === model.segment ? "the pooled card" : "no evidence"}.`;
  }

  function set({ text, problem, remark }, from) {
    values.set(name, text);
    if (from !== box) box.value = text === model.unseen ? "" : text;
    box.placeholder = text === model.unseen ? otherLabel : "(missing)";
    if (isListed) {
      const place = isRanged ? binOf(reader, text) : listed.findIndex(([, value]) => value === text);
      list.selectedIndex = place < 0 ? list.length - 1 : place;
    }
    field.problem = problem ?? problemWith(column, text);
    field.isFar = !field.problem && isFar(column, text);
    field.isChanged = model.row !== null && !isSameValue(column, text, start);
    box.setAttribute("aria-invalid", field.problem !== null);
    node.classList.toggle("changed", field.isChanged);
    const warning = field.problem ?? warningFor(text);
    const remarks = [
      field.isChanged && element("b", {}, ...(reader?.words ? ["Changed."] : ["Changed from ", isolated(valueText(start)), "."])),
      reader?.words && text ? wordsRemark(reader.words, text) : remark,
      warning && element("span", { className: "warning" }, warning),
    ];
    note.replaceChildren(...joined(remarks.filter(Boolean), " "));
  }

  box.addEventListener("input", () => set(understood(column, box.value), box));
  list.addEventListener("input", () => set({ text: listed[list.selectedIndex]?.[1] ?? model.unseen }, list));
  return field;
}

function wordsRemark(words, text) {
  const terms = countedWords(words, text).map(([word, score]) => [isolated(word), ` ${score > 0 ? "+" : "−"}${Math.abs(score)}`]);
  const sum = terms.length ? [`The word score is ${wordScore(words, text)}: `, ...joined(terms, ", "), "."] : ["No word has a score."];
  return element("span", {}, ...sum);
}

const valueText = (text) => (text === model.unseen ? "(unseen)" : text || "(missing)");
