// gpu.js: for each kernel of a GPU, its software pipelines and its registers.

const WORK = {
  "global load": "orange",
  "async copy": "orange",
  "global store": "orange",
  "shared store": "teal",
  "shared load": "green",
  mma: "blue",
  arithmetic: "purple",
  commit: "red",
  wait: "red",
  barrier: "grey",
};

function stageName(pipeline, stage) {
  const kinds =
    distinct(pipeline.round.filter((run) => run.stage === stage).map((run) => run.work));
  const order = ["mma", "async copy", "global load", "arithmetic", "shared store", "shared load"];
  return {kinds, main: order.find((kind) => kinds.includes(kind)) ?? kinds[0]};
}

// Each row is an iteration, which enters one round after the one above it.
function stagesChart(pipeline) {
  const {depth} = pipeline, iterations = depth + 2, rounds = iterations + depth - 1;
  const left = 84, above = 26, tall = 26, wide = Math.min(130, 740 / rounds);
  const x = (round) => left + round * wide, y = (iteration) => above + iteration * tall;
  const tail = pipeline.epilogue === "peeled" ? "epilogue" : "predicated rounds";
  const phases = [
    [0, depth - 1, "prologue"], [depth - 1, iterations, "steady state"], [iterations, rounds, tail]
  ];
  const cells = [];
  for (let i = 0; i < iterations; i++) {
    cells.push(label(left - 8, y(i) + 17, "end", `iteration ${i}`));
    for (let stage = 0; stage < depth; stage++) {
      const {kinds, main} = stageName(pipeline, stage), at = x(i + stage);
      const title = `Stage ${stage}: ${kinds.join(", ") || "its loads are in flight"}`;
      cells.push(box(at + 1, y(i) + 2, wide - 2, tall - 4, WORK[main] ?? "grey", title),
        label(
          at + wide / 2, y(i) + 17, "middle", wide > 78 ? main ?? "in flight" : stage, "strong"));
    }
  }
  return chart(830, y(iterations) + 6, "The stages of successive iterations, round by round",
    svg("rect", {class: "band", x: x(depth - 1), y: 0, width: 3 * wide, height: y(iterations) + 4}),
    phases.map(([from, to, name]) => to > from && label(x((from + to) / 2), 16, "middle", name)),
    cells);
}

// A run is as wide as its ops are many, but a barrier must stay visible among hundreds of them.
function roundChart(pipeline) {
  const left = 84, width = 740, tall = 26, weight = (run) => 1 + Math.sqrt(run.ops);
  const scale = width / sum(pipeline.round, weight), y = (stage) => 2 + stage * tall;
  let at = left;
  const runs = pipeline.round.map((run) => {
    const start = at, wide = weight(run) * scale, text = `${run.ops} ${run.work}`;
    at += wide;
    const fits = wide > 6.6 * text.length;
    return [
      box(start + 0.5, y(run.stage) + 2, Math.max(wide - 1, 0.5), tall - 4, WORK[run.work], text),
      fits && label(start + wide / 2, y(run.stage) + 17, "middle", text, "strong")
    ];
  });
  const lanes = [];
  for (let stage = 0; stage < pipeline.depth; stage++) {
    lanes.push(rule(left, y(stage) + tall / 2, left + width, y(stage) + tall / 2));
    lanes.push(label(left - 8, y(stage) + 17, "end", `stage ${stage}`));
  }
  return chart(830, y(pipeline.depth) + 4, "The ops of one round, in their order", lanes, runs);
}

function pipelineCard(pipeline) {
  const place = placeLinks(pipeline.places);
  if (pipeline.refused)
    return card("Software pipeline",
      html("p", {}, `This loop is not pipelined: ${pipeline.refused}.`), place);
  const buffers =
    pipeline.shared_buffers.map((b) => `${plural(b.slots, "slot")} of ${bytes(b.bytes)}`);
  const ops = (work) => sum(pipeline.round.filter((run) => run.work === work), (run) => run.ops);
  return card("Software pipeline", tiles([
    [pipeline.schedule, "schedule"], [pipeline.depth, "stages"], [pipeline.epilogue, "epilogue"]
  ]),
    stagesChart(pipeline), html("h3", {}, "One round of the steady state, from left to right"),
    roundChart(pipeline),
    legend(distinct(pipeline.round.map((run) => run.work))
        .map((work) => [WORK[work], work, count(ops(work))])),
    buffers.length > 0 && hint(`Shared buffers: ${buffers.join("; ")}.`));
}

const peakOf = (version) => most(version.pressure, (n) => n);

function occupancyBands(steps, top, y, left, width) {
  return steps.map((step, i) => {
    const low = steps[i - 1]?.registers ?? 0, high = Math.min(step.registers, top);
    if (low >= top) return null;
    const text = `up to ${step.registers}: ${plural(step.occupancy, "wave")}`;
    return [
      i % 2 === 0 &&
        svg("rect", {class: "band", x: left, y: y(high), width, height: y(low) - y(high)}),
      high === step.registers && rule(left, y(high), left + width, y(high)),
      high === step.registers && y(low) - y(high) > 10 &&
        label(left + width + 8, y(high) + 4, "start", text),
    ];
  });
}

function pressureChart({shipped, original, occupancy_steps: steps}) {
  const left = 44, width = 640, height = 260, above = 10;
  const versions =
    [[original, "orange", "before"], [shipped, "blue", "shipped"]].filter(([v]) => v);
  const highest = most(versions, ([v]) => Math.max(peakOf(v), v.registers ?? 0));
  const top =
    1.08 * Math.max(highest, steps.find((step) => step.registers > highest)?.registers ?? 1);
  const y = (registers) => above + height * (1 - registers / top);
  const curves = versions.map(([{pressure, registers}, hue, name], k) => {
    const x = (i) => left + (width * i) / pressure.length;
    const points = pressure.map((n, i) => `${x(i)},${y(n)} ${x(i + 1)},${y(n)}`).join(" ");
    return [
      svg("polygon",
        {class: `area ${hue}`, points: `${left},${y(0)} ${points} ${left + width},${y(0)}`}),
      svg("polyline", {class: `curve ${hue}`, points}),
      registers !== null &&
        [
          rule(left, y(registers), left + width, y(registers), `curve dashed ${hue}`),
          label(left + 8 + 200 * k, y(registers) - 5, "start", `${name}: ${registers} registers`,
            `hued ${hue}`),
        ],
    ];
  });
  const stride = 2 ** Math.max(Math.ceil(Math.log2(top / 8)), 0);
  const ticks = Array.from(
    {length: top / stride + 1}, (_, i) => label(left - 8, y(i * stride) + 4, "end", i * stride));
  return chart(830, above + height + 26,
    "Live registers along the kernel, against the steps of occupancy",
    occupancyBands(steps, top, y, left, width), ticks, curves,
    label(
      left + width / 2, y(0) + 20, "middle", `the kernel's ${count(shipped.ops)} ops, in order`));
}

function registersCard(kernel) {
  const {shipped, original, trials} = kernel, isMeasured = shipped.registers !== null;
  const change = (key) => original && original[key] !== shipped[key]
    ? `${original[key]} → ${shipped[key]}`
    : shipped[key];
  return card("Registers and occupancy",
    isMeasured ? tiles([
      [change("registers"), "registers in a thread"], [change("occupancy"), "waves of occupancy"],
      [change("spilled_bytes"), "bytes spilled"]
    ])
               : hint("Only ptxas can measure this kernel, and it was not found."),
    pressureChart(kernel),
    hint("A curve is cotan's count of the registers that are alive. A dashed line is what the " +
      "back end really took. Each band is a step of occupancy, for this kernel's blocks."),
    trials.length > 0 &&
      [html("h3", {}, "What was tried"), html("ul", {}, trials.map((t) => html("li", {}, t)))]);
}

function gpuView(chosen) {
  const kernels = report.gpu_kernels,
        depthOf = (kernel) => most(kernel.pipelines, (p) => p.depth ?? 0);
  if (!kernels[chosen]) chosen = Math.max(kernels.findIndex(depthOf), 0);
  const kernel = kernels[chosen], body = html("tbody", {});
  const more = paged(body, kernels, 200,
    (k, i) => html("tr", choice(i === chosen ? "chosen" : "", () => go(`gpu/${i}`)),
      cell("mono wrapped", k.name, k.shipped.spilled_bytes > 0 && [" ", chip("red", "spills")]),
      cell("number", depthOf(k) || ""), cell("number", k.shipped.registers),
      cell("number", k.shipped.occupancy)),
    chosen + 20);
  const parts = report.plans.flatMap((plan) => plan.kernels.flatMap((k) => k.parts));
  const places =
    parts.filter((part) => part.code.includes(kernel.name)).flatMap((part) => part.places);
  return html("div", {class: "split"},
    html("section", {class: "card side"},
      table(["Kernel", "#Stages", "#Registers", "#Waves"], body), more),
    html("div", {},
      card(kernel.name,
        hint(`Blocks of ${plural(kernel.threads, "thread")}, with ${
               bytes(kernel.shared_bytes)} of shared memory.`,
          !kernel.pipelines.length && " No loop of it is pipelined."),
        placeLinks([...kernel.places, ...places], 3)),
      kernel.pipelines.map(pipelineCard), registersCard(kernel)));
}
