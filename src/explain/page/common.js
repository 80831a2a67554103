// common.js: the report, and the few ways in which the page is built from it.
// Text enters the page only as text nodes, so no name or line of source can become markup.
"use strict";

const report = JSON.parse(document.getElementById("report").textContent);

function fill(node, properties, children) {
  for (const [name, value] of Object.entries(properties)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== false && value !== undefined) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity))
    if (child || child === 0) node.append(child);
  return node;
}

const html = (tag, properties, ...children) =>
  fill(document.createElement(tag), properties, children);
const svg = (tag, properties, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);

const sum = (items, measure) => items.reduce((total, item) => total + measure(item), 0);
const most = (items, measure) => items.reduce((top, item) => Math.max(top, measure(item)), 0);
const distinct = (items) => [...new Set(items)];
const count = (n) => String(n).replace(/\B(?=(\d{3})+$)/g, ",");
const plural = (n, word) => `${count(n)} ${word}${n === 1 ? "" : "s"}`;
const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

function bytes(n) {
  if (n === null) return "varies";
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  let unit = 0;
  for (; n >= 1024 && unit < units.length - 1; unit++) n /= 1024;
  return `${n < 100 ? Number(n.toPrecision(3)) : Math.round(n)} ${units[unit]}`;
}

function duration(ms) {
  return ms >= 1000 ? `${(ms / 1000).toFixed(2)} s` : `${ms.toFixed(ms < 10 ? 2 : 0)} ms`;
}

const card = (title, ...children) =>
  html("section", {class: "card"}, title && html("h2", {}, title), children);
const hint = (...children) => html("p", {class: "faint"}, children);
const chip = (hue, text) => html("span", {class: `chip ${hue}`}, text);
const cell = (kind, ...children) => html("td", {class: kind}, children);
const legend = (entries) => html("div", {class: "legend"},
  entries.map(([hue, name, meaning]) => html("span", {}, chip(hue, name), meaning)));
const tiles = (entries) => html("div", {class: "tiles"},
  entries.filter(Boolean).map(
    ([figure, name]) => html("div", {}, html("b", {}, figure), html("span", {}, name))));

// A title that starts with "#" heads a column of numbers.
function table(titles, body) {
  const heads = titles.map(
    (title) => html("th", {class: title[0] === "#" && "number"}, title.replace("#", "")));
  return html("table", {}, html("thead", {}, html("tr", {}, heads)), body);
}

// The properties of an element that acts like a button.
function choice(kind, act) {
  const keydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    act(event);
  };
  return {class: `${kind} choice`, tabindex: 0, click: act, keydown};
}

// Fills `holder` with the first items, and gives a button for more. So a long list opens at once.
function paged(holder, items, size, show, least = size) {
  let shown = 0;
  const button = html("button", {class: "more", click: () => extend(size * 4)});
  function extend(amount) {
    const end = Math.min(items.length, shown + amount);
    for (; shown < end; shown++) fill(holder, {}, [show(items[shown], shown)]);
    button.hidden = shown === items.length;
    button.textContent = `Show more (${count(items.length - shown)} left)`;
  }
  extend(Math.max(size, least));
  return button;
}

// A card that builds its contents when it is first opened.
function folded(isOpen, summary, build) {
  let isBuilt = false;
  const node =
    html("details", {class: "card flush", open: isOpen && ""}, html("summary", {}, summary));
  const update = () => {
    if (node.open && !isBuilt) fill(node, {}, [build()]);
    isBuilt ||= node.open;
  };
  node.addEventListener("toggle", update);
  update();
  return node;
}

function chart(width, height, label, ...children) {
  return html("div", {class: "scroll"},
    svg("svg", {viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label}, children));
}

const label = (x, y, anchor, text, kind) =>
  svg("text", {x, y, "text-anchor": anchor, class: kind}, text);
const rule = (x1, y1, x2, y2, kind = "grid") => svg("line", {x1, y1, x2, y2, class: kind});
const box = (x, y, width, height, hue, title) => svg(
  "rect", {x, y, width, height, rx: height > 8 && 2, class: `box ${hue}`}, svg("title", {}, title));

// ---- Places ----

const linesByNumber = report.sources.map((s) => new Map(s.lines.map((line) => [line.line, line])));

function placeName({source, line}) {
  const {kind, path} = report.sources[source];
  return kind === "graph" ? linesByNumber[source].get(line).text : `${baseName(path)}:${line}`;
}

const placeLink = (place) => html("a", {
  class: "mono",
  href: `#source/${place.source}/${place.line}`,
  title: linesByNumber[place.source].get(place.line).text,
},
  placeName(place));

// A model's nodes say more than the lines that they came from.
function telling(places) {
  const nodes = places.filter(({source}) => report.sources[source].kind === "graph");
  const byKey = new Map((nodes.length ? nodes : places).map((p) => [`${p.source} ${p.line}`, p]));
  return [...byKey.values()].sort((a, b) => a.source - b.source || a.line - b.line);
}

function placeLinks(places, limit = 6) {
  const all = telling(places);
  const rest = all.length > limit &&
    html("details", {}, html("summary", {class: "faint"}, `${all.length - limit} more`),
      all.slice(limit).map(placeLink));
  return html("div", {class: "places"}, all.slice(0, limit).map(placeLink), rest);
}
