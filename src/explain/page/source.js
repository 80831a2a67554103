// source.js: the user's source, with what the derivative does with each line.

const MARKS = {
  saved: ["orange", "goes on the tape"],
  recomputed: ["green", "runs again in the reverse sweep"],
  checkpointed: ["purple", "is replayed from snapshots"],
  undone: ["teal", "is a write that the reverse sweep takes back"],
  vectorized: ["grey", "runs in vector lanes"],
  tracked: ["red", "takes the slow path through a table"],
  unbounded: ["red", "is taped whole, whatever the budget"],
};

const markChip = (mark) => chip(MARKS[mark]?.[0] ?? "grey", mark);
const hasFacts = (line) => Boolean(line.activity || line.marks);

// A model's nodes and its Python are two views of the same work, so only one of them is counted.
function countedLines() {
  const hasGraph = report.sources[0]?.kind === "graph";
  return report.sources.slice(0, hasGraph ? 1 : undefined)
    .flatMap(
      (source, index) => source.lines.filter(hasFacts).map((line) => ({...line, source: index})));
}

function howOften({loops, times}) {
  if (!loops) return "once in each call";
  const where = loops > 1 ? `in each iteration of ${loops} nested loops` : "in each iteration";
  return times === null ? where : `${where}, ${count(times)} times in a call`;
}

function savedReason(item) {
  const size = item.bytes === null ? "a size known at run time" : bytes(item.bytes * item.count);
  const what = item.count > 1 ? `${item.count} × ${item.type}` : item.type;
  return `${what} (${size}) ${howOften(item)}, since ${item.reason}`;
}

function reasonsOf(line) {
  const saved = distinct((line.saved ?? []).map(savedReason)).map((text) => ["saved", text]);
  return [...saved, ...(line.notes ?? []).map(({mark, text}) => [mark, text])];
}

const reasonList = (line) => html("div", {class: "reasons"},
  reasonsOf(line).map(([mark, text]) => html("div", {}, markChip(mark), text)));

function lineRow(line, isChosen) {
  const kind = `line ${line.activity ?? (line.marks ? "" : "unmarked")}`;
  let reasons = null;
  const toggle = () => {
    if (reasons) reasons.hidden = !reasons.hidden;
    else row.after((reasons = reasonList(line)));
    row.setAttribute("aria-expanded", !reasons.hidden);
  };
  const row = html("div", line.marks ? choice(kind, toggle) : {class: kind},
    html("span", {class: "number"}, line.line), html("span", {class: "activity"}, line.activity),
    html("code", {class: "wrapped"}, line.text),
    html("span", {class: "marks"},
      Object.keys(MARKS).filter((m) => line.marks?.includes(m)).map(markChip)),
    html("span", {class: "number bytes"}, line.saved && bytes(line.tape_bytes)));
  if (!isChosen) return row;
  row.classList.add("chosen");
  return [row, line.marks && (reasons = reasonList(line))];
}

function listing(source, onlyMarked, chosen) {
  const lines =
    source.lines.filter((line) => !onlyMarked || hasFacts(line) || line.line === chosen);
  const holder = html("div", {class: "listing"});
  function show(line, i) {
    const followsGap = line.line > (lines[i - 1]?.line ?? 0) + 1;
    return [followsGap && html("div", {class: "gap"}, "⋮"), lineRow(line, line.line === chosen)];
  }
  const more = paged(holder, lines, 600, show, lines.findIndex((l) => l.line === chosen) + 40);
  return [holder, more];
}

function sourceCard(source, isOpen, onlyMarked, chosen) {
  const active = source.lines.filter((line) => line.activity === "active").length;
  const unit = source.kind === "graph" ? "node" : "line";
  const notes = [
    source.kind === "graph" && "the model's graph",
    source.kind === "library" && "library code",
    `${plural(active, `active ${unit}`)}`,
    !source.lines.some((line) => line.text) && "its text is not at hand",
  ];
  const summary = [source.path, html("span", {class: "faint"}, notes.filter(Boolean).join(" · "))];
  return folded(isOpen, summary, () => listing(source, onlyMarked, chosen));
}

// Where only a run knows how often a loop goes round, deeper loops are taken to go round more.
function tapeWeight(line) {
  const GUESSED_TRIPS = 1000;
  const times = most(line.saved, (item) => item.times ?? GUESSED_TRIPS ** item.loops);
  return times * (line.tape_bytes ?? 8 * GUESSED_TRIPS);
}

function tapeTable(lines) {
  const heaviest = lines.filter((line) => line.saved).sort((a, b) => tapeWeight(b) - tapeWeight(a));
  const deepest = (line) => line.saved.reduce((a, b) => (b.loops > a.loops ? b : a));
  const rows = heaviest.slice(0, 5).map(
    (line) => html("tr", {}, cell("", placeLinks([line])), cell("number", bytes(line.tape_bytes)),
      cell("", howOften(deepest(line))), cell("faint", deepest(line).reason)));
  return rows.length > 0 &&
    html("div", {class: "scroll"},
      table(["Most of the tape", "#Bytes", "How often", "Since"], html("tbody", {}, rows)));
}

function requestList() {
  const names = report.requests.map(
    ({mode, width, function: name, places}) => html("div", {class: "wrapped"},
      `${mode[0].toUpperCase()}${mode.slice(1)} mode`, width > 1 && ` in ${width} directions`,
      " of ", html("code", {}, name), places.length > 0 && [", at ", placeLink(places[0])]));
  if (!names.length) return hint("Nothing asks for a derivative here. Name one with --grad.");
  if (names.length <= 4) return names;
  return html("details", {}, html("summary", {}, plural(names.length, "request")), names);
}

function sourceSummary() {
  const lines = countedLines();
  const unit = report.sources[0]?.kind === "graph" ? "nodes" : "lines";
  const having = (test, name) => [count(lines.filter(test).length), `${unit} ${name}`];
  const saved = lines.filter((line) => line.saved), items = saved.flatMap((line) => line.saved);
  const isTotalKnown = unit === "nodes" && items.every((i) => !i.loops && i.bytes !== null);
  return card(null, requestList(), lines.length > 0 && tiles([
    ...["active", "constant"].map((word) => having((line) => line.activity === word, word)),
    ...["saved", "recomputed", "checkpointed"].map(
      (word) => having((line) => line.marks?.includes(word), word)),
    isTotalKnown && [bytes(sum(saved, (line) => line.tape_bytes)), "saved in all"],
  ]),
    tapeTable(lines));
}

function sourceView(chosenSource, chosenLine) {
  const files = html("div", {});
  const ranks = {user: 0, graph: 1, library: 2};
  const rank = (source) => 2 * ranks[source.kind] + !source.lines.some(hasFacts);
  const order = [...report.sources].sort((a, b) => rank(a) - rank(b));
  const showFiles = (onlyMarked) => files.replaceChildren(...order.map((source, i) => {
    const isChosen = source === report.sources[chosenSource];
    const matters =
      source.kind !== "library" && (source.kind === "graph" || source.lines.some(hasFacts));
    return sourceCard(
      source, isChosen || !i || (matters && i < 6), onlyMarked, isChosen && chosenLine);
  }));
  showFiles(false);
  const used = new Set(report.sources.flatMap((s) => s.lines.flatMap((line) => line.marks ?? [])));
  const meanings = Object.entries(MARKS).filter(([mark]) => used.has(mark));
  return [
    sourceSummary(),
    legend([
      ["blue", "active", "carries a derivative"], ["grey", "constant", "carries none"],
      ...meanings.map(([mark, [hue, meaning]]) => [hue, mark, meaning])
    ]),
    html("div", {class: "tools"},
      html("label", {},
        html("input", {type: "checkbox", change: (event) => showFiles(event.target.checked)}),
        " Only marked lines"),
      html("span", {class: "faint"},
        "Click a line for the reasons. Its bytes are for one iteration, or one call.")),
    files,
  ];
}
