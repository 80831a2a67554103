// passes.js: the time of each pass, and the IR that it leaves.

const sameText = (a, b) => a.functions.length === b.functions.length &&
  a.functions.every((f, i) => f.text === b.functions[i].text);

// Where the text is cut, a change may lie beyond it.
function changesNothing(index) {
  const pass = report.passes[index], before = report.passes[index - 1];
  return Boolean(before && pass.language && !pass.cut && sameText(pass, before));
}

// Values are numbered anew in each listing, so lines are compared without their names.
function withNewLinesMarked(text, earlier) {
  const shape = (line) => line.trim().replace(/[%^!#][\w.]+/g, "%");
  const left = new Map();
  for (const line of earlier.split("\n")) left.set(shape(line), (left.get(shape(line)) ?? 0) + 1);
  const parts = [];
  for (const line of text.split("\n")) {
    const key = shape(line), isOld = left.get(key) > 0 || !key;
    left.set(key, (left.get(key) ?? 0) - 1);
    if (!isOld) parts.push(html("ins", {}, line), "\n");
    else if (parts.length) parts[parts.length - 1] += `${line}\n`;
    else parts.push(`${line}\n`);
  }
  return parts;
}

function functionCards(pass, before) {
  const isComparable = before?.language === pass.language;
  const earlier = new Map(isComparable ? before.functions.map((f) => [f.name, f.text]) : []);
  const isChanged = (f) => earlier.get(f.name) !== f.text;
  const order = [...pass.functions].sort((a, b) => isChanged(b) - isChanged(a));
  const holder = html("div", {});
  const more = paged(holder, order, 40, (f, i) => {
    const text = report.texts[f.text], old = report.texts[earlier.get(f.name)];
    const change = !isChanged(f) ? "as before" : old ? "changed" : !before?.cut && "new";
    const notes = [isComparable && change, f.cut && "only its start is shown"].filter(Boolean);
    return folded(i < 3,
      [html("code", {}, f.name), html("span", {class: "faint"}, notes.join(" · "))],
      () => html("pre", {class: "ir"}, old && isChanged(f) ? withNewLinesMarked(text, old) : text));
  });
  return [holder, more];
}

function passDetail(index) {
  const pass = report.passes[index], before = report.passes[index - 1];
  const growth = before?.language === pass.language ? pass.ops - before.ops : 0;
  return html("div", {},
    card(`After ${pass.name}`, pass.job && hint(`Its job: ${pass.job}.`), tiles([
      [duration(pass.ms), "time"],
      pass.language && [count(pass.ops), pass.language === "llvm" ? "LLVM instructions" : "ops"],
      growth && [`${growth > 0 ? "+" : "−"}${count(Math.abs(growth))}`, "by this pass"],
    ]),
      changesNothing(index) && hint("It changed nothing."),
      pass.cut &&
        hint("This IR is too long to show whole. ",
          pass.language === "mlir" &&
            [html("code", {}, `COTAN_PRINT_AFTER=${pass.name}`), " prints it."])),
    functionCards(pass, before));
}

function passesView(chosen = report.passes.findLastIndex((p) => p.language === "mlir")) {
  chosen = Math.min(Math.max(chosen, 0), report.passes.length - 1);
  const longest = most(report.passes, (pass) => pass.ms);
  const rows = report.passes.map(
    (pass, i) => html("tr",
      choice(`${i === chosen ? "chosen" : ""} ${changesNothing(i) ? "faint" : ""}`,
        () => go(`passes/${i}`)),
      cell("nowrap", pass.name),
      html("td", {width: "30%"},
        html("div", {class: "bar", style: `width: ${(100 * pass.ms) / longest}%`})),
      cell("number", duration(pass.ms)), cell("number", pass.language && count(pass.ops))));
  return html("div", {class: "split"},
    html("section", {class: "card side"},
      table(["Pass", "", "#Time", "#Ops"], html("tbody", {}, rows))),
    passDetail(chosen));
}
