// main.js: the frame of the page. The address says what is shown, as in #source/0/12, and only
// that is built.

const messagesView = () =>
  report.messages.map((text) => card(null, html("pre", {class: "wrapped"}, text)));

const VIEWS = [
  ["source", "Source", sourceView, true],
  ["kernels", "Kernels and memory", plansView, report.plans.length],
  ["gpu", "GPU", gpuView, report.gpu_kernels.length],
  ["passes", "Passes", passesView, report.passes.length],
  ["messages", `Messages (${report.messages.length})`, messagesView, report.messages.length],
].filter(([, , , isUsed]) => isUsed);

const main = html("main", {});
const tabs = VIEWS.map(([name, title]) => html("a", {href: `#${name}`}, title));

function go(address) {
  location.hash = address;
}

function showView() {
  const [name, ...words] = location.hash.slice(1).split("/");
  const at = Math.max(VIEWS.findIndex(([own]) => own === name), 0);
  const hadFocus = document.activeElement?.closest(".side");
  const scrolled = main.querySelector(".side")?.scrollTop;
  for (const tab of tabs) tab.removeAttribute("aria-current");
  tabs[at].setAttribute("aria-current", "page");
  main.replaceChildren();
  fill(main, {}, [VIEWS[at][2](...words.filter((word) => /^\d+$/.test(word)).map(Number))]);
  const side = main.querySelector(".side"), chosen = main.querySelector(".chosen");
  if (!side) return chosen?.scrollIntoView({block: "center"});
  side.scrollTop = scrolled ?? (chosen?.offsetTop ?? 0) - side.clientHeight / 2;
  if (hadFocus) chosen?.focus({preventScroll: true});
}

function switchTheme() {
  const root = document.documentElement.dataset;
  const isDark =
    root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = isDark ? "light" : "dark";
}

function start() {
  const name = report.inputs.map(baseName).join(", ");
  const time = duration(sum(report.passes, (pass) => pass.ms));
  document.title = `${name} · cotan explain`;
  document.body.append(html("header", {},
                         html("div", {}, html("h1", {}, name),
                           hint(`What cotan ${report.cotan} did with this ${report.built_as} for ${
                             report.target}, in ${time}`)),
                         html("button", {click: switchTheme, class: "nowrap"}, "Light / dark")),
    html("nav", {}, html("div", {}, tabs)), main);
  addEventListener("hashchange", showView);
  showView();
}

start();
