// plans.js: the kernels of a function on tensors after fusion, and the memory between them.

const HOMES = {
  workspace: ["blue", "a stretch of the one workspace"],
  allocation: ["purple", "its own, or a dead one of the same size"],
  local: ["teal", "inside a loop or a branch"],
  output: ["green", "the caller's memory"],
};

// The workspace lies at the bottom, and above it each other allocation has a lane.
function layOut(plan) {
  const known = plan.buffers.map((b) => b.bytes).filter(Boolean).sort((a, b) => a - b);
  const sizeOf = (buffer) => buffer.bytes ?? known.at(-1) ?? 1;
  const lanes = new Map();
  let top = plan.workspace_bytes;
  const placed =
    plan.buffers.filter((b) => b.home !== "output" && b.home !== "local").map((buffer) => {
      if (buffer.offset === null && !lanes.has(buffer.allocation)) {
        lanes.set(buffer.allocation, top);
        top += sizeOf(buffer);
      }
      return {buffer, start: buffer.offset ?? lanes.get(buffer.allocation), size: sizeOf(buffer)};
    });
  return {placed, top, isExact: placed.every(({buffer}) => buffer.bytes !== null)};
}

function bytesAlive(plan, placed) {
  const steps = new Array(plan.kernels.length + 1).fill(0);
  for (const {buffer, size} of placed) {
    steps[buffer.first] += size;
    steps[buffer.last + 1] -= size;
  }
  let alive = 0;
  return steps.slice(0, -1).map((step) => (alive += step));
}

function describeBuffer(buffer) {
  const origin = telling(buffer.places).map(placeName);
  const life = `kernels ${buffer.first + 1} to ${buffer.last + 1}`;
  return [`${buffer.type}, ${bytes(buffer.bytes)}, ${life}`, ...origin].join("\n");
}

function memoryChart(plan, {placed, top, isExact}) {
  const MOST_BOXES = 3000, left = 76, width = 1150, height = 280, above = 12;
  const x = (kernel) => left + (width * kernel) / plan.kernels.length;
  const y = (offset) => above + height * (1 - offset / top);
  const largest = [...placed].sort((a, b) => b.size - a.size).slice(0, MOST_BOXES);
  const stride = Math.ceil(plan.kernels.length / 16);
  return [
    chart(left + width + 8, above + height + 42,
      "Buffers by address and by the kernels that they live through",
      [0, 0.25, 0.5, 0.75, 1].map(
        (share) => [rule(left, y(top * share), left + width, y(top * share)),
          isExact && label(left - 8, y(top * share) + 4, "end", bytes(Math.round(top * share))),
  ]),
      plan.kernels.map((_, i) => i % stride === 0 && label(x(i + 0.5), y(0) + 17, "middle", i + 1)),
      label(left + width / 2, y(0) + 36, "middle", "kernels, in the order in which they run"),
      largest.map(
        ({buffer, start, size}) => box(x(buffer.first), y(start + size),
          x(buffer.last + 1) - x(buffer.first), Math.max(y(start) - y(start + size), 0.5),
          buffer.bytes === null ? "grey" : HOMES[buffer.home][0], describeBuffer(buffer)))),
    placed.length > MOST_BOXES && hint(`The ${count(MOST_BOXES)} largest are drawn.`),
  ];
}

function bufferTable(plan) {
  const body = html("tbody", {});
  const order = [...plan.buffers].sort((a, b) => (b.bytes ?? 2 ** 63) - (a.bytes ?? 2 ** 63));
  const more = paged(body, order, 5,
    (buffer) => html("tr", {}, cell("mono", buffer.type), cell("number", bytes(buffer.bytes)),
      cell("", chip(HOMES[buffer.home][0], buffer.home)),
      cell("number", distinct([buffer.first + 1, buffer.last + 1]).join("–")),
      cell("", placeLinks(buffer.places))));
  const titles = ["Largest buffers", "#Size", "Lies in", "#Kernels", "Made by"];
  return [html("div", {class: "scroll"}, table(titles, body)), more];
}

function memoryCard(plan) {
  const layout = layOut(plan), {placed, top, isExact} = layout;
  const homes = new Set(plan.buffers.map((buffer) => buffer.home));
  const meanings = Object.entries(HOMES).filter(([home]) => homes.has(home));
  return card("Memory plan", tiles([
    [count(plan.buffers.length), "buffers"],
    isExact && [bytes(top), "reserved between kernels"],
    isExact && [bytes(most(bytesAlive(plan, placed), (n) => n)), "alive at the peak"],
    isExact && [bytes(sum(placed, ({size}) => size)), "without reuse"],
  ]),
    top > 0 && memoryChart(plan, layout), legend([
      ...meanings.map(([home, [hue, meaning]]) => [hue, home, meaning]),
      ...(
        isExact ? [] : [["grey", "varies", "its size is known at run time, so it is not to scale"]])
    ]),
    plan.buffers.length > 0 && bufferTable(plan));
}

const gpuKernelIndex = new Map(report.gpu_kernels.map((kernel, i) => [kernel.name, i]));

function codeName(name) {
  const isOnGpu = gpuKernelIndex.has(name);
  return html(
    "div", {}, isOnGpu ? html("a", {href: `#gpu/${gpuKernelIndex.get(name)}`}, name) : name);
}

function partCells(part) {
  const arithmetic = Object.entries(part.arithmetic).map(([op, n]) => (n > 1 ? `${n} ${op}` : op));
  const points = part.box.map((size) => size ?? "?").join("×") || "1";
  return [
    cell("", chip(part.kind === "contraction" ? "blue" : "grey", part.kind),
      part.in_place && chip("green", "in place"),
      html("div", {class: "faint"}, arithmetic.join(", "))),
    cell("mono nowrap", points, html("div", {class: "faint"}, `→ ${part.result}`)),
    cell("", placeLinks(part.places)),
    cell("mono nowrap", distinct(part.code).map(codeName)),
  ];
}

function kernelRows({kernel, index}) {
  const head = html("td", {class: "nowrap", rowspan: kernel.parts.length}, html("b", {}, index + 1),
    kernel.form !== "single" && html("div", {class: "faint"}, kernel.form));
  return kernel.parts.map((part, i) => html("tr", {}, !i && head, partCells(part)));
}

function kernelsCard(plan) {
  const holder = html("div", {});
  const all = plan.kernels.map((kernel, index) => ({kernel, index}));
  const wordsOf = ({kernel}) => kernel.parts.flatMap(
    (part) => [part.kind, part.result, ...part.code, ...part.places.map(placeName)]);
  function show(filter) {
    const body = html("tbody", {}), wanted = filter.toLowerCase();
    const found =
      all.filter((k) => !wanted || wordsOf(k).join("\n").toLowerCase().includes(wanted));
    const more = paged(body, found, 60, kernelRows);
    const titles = ["Kernel", "Computes", "Points and result", "Fused from", "Code"];
    holder.replaceChildren(html("div", {class: "scroll"}, table(titles, body)), more);
  }
  show("");
  return card("Kernels",
    hint("The parts of a loop run together, tile by tile, while their data is in the cache."),
    html("div", {class: "tools"}, html("input", {
      type: "search",
      placeholder: "Filter by node or kind",
      "aria-label": "Filter the kernels",
      input: (event) => show(event.target.value),
    })),
    holder);
}

function plansView(chosen) {
  const sizes = report.plans.map((plan) => plan.kernels.length);
  if (!report.plans[chosen]) chosen = sizes.indexOf(most(sizes, (n) => n));
  const options = report.plans.map((plan, i) => html("option", {selected: i === chosen && ""},
                                     `${plan.function} (${plural(sizes[i], "kernel")})`));
  return [
    html("label", {class: "tools"}, "Function",
      html("select", {change: (event) => go(`kernels/${event.target.selectedIndex}`)}, options)),
    memoryCard(report.plans[chosen]),
    kernelsCard(report.plans[chosen]),
  ];
}
