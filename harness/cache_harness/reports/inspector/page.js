// The summary, the list of threads, and what is chosen among them. content.py describes the data.

const CAUSES_SHOWN = 3;
const THREADS_SHOWN = 10;
const CALLS_A_LEAP = 20;

async function readPage() {
  const bytes = Uint8Array.from(atob(byId("data").textContent), (character) => character.charCodeAt(0));
  const read = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  read.calls = read.threads.flatMap((thread) => thread.calls);
  read.calls.forEach((call, position) => (call.position = position));
  read.threads.forEach(completeThread);
  read.threads.sort((one, other) => other.lostUsd - one.lostUsd);
  return read;
}

function completeThread(thread) {
  for (const [step, call] of thread.calls.entries()) {
    const billed = call.reported ?? (call.failed ? undefined : call.predicted);
    Object.assign(call, { thread, step, input: billed?.slice(0, LAYERS.length) ?? [0, 0, 0] });
    call.source = billed && (call.reported ? "measured" : "modelled");
    call.misses ??= [];
  }
  thread.sources = Map.groupBy(thread.calls.filter((call) => call.source), (call) => call.source);
  thread.isMixed = thread.sources.size > 1;
  const words = thread.calls.flatMap((call) => [call.model, ...call.misses.map((miss) => miss.title)]);
  thread.words = [thread.name, ...new Set(words)].join("\n").toLowerCase();
}

const page = await readPage();
const chosen = { call: null, cause: null };
const timeline = new Timeline(chooseCall);

const inputOf = (calls) => LAYERS.map((_, layer) => sum(calls.map((call) => call.input[layer])));
const isWantedMiss = (call) => call.misses.some((miss) => chosen.cause === null || miss.cause === chosen.cause);

function totalView(total) {
  const figures = [["Hit rate", total.hitRate], ["Ceiling, with no miss", total.ceiling], ["Cost", total.cost]];
  const pair = ([name, value]) => element("div", {}, element("dt", { class: "quiet" }, name), element("dd", {}, value));
  const keys = LAYERS.map((name, layer) => key(name, `${figure(total.tokens[layer])} ${name}`));
  return element(
    "div",
    { class: "total" },
    element("h3", {}, `${total.source} `, element("small", {}, total.calls)),
    element("dl", {}, figures.map(pair)),
    bar(LAYERS, total.tokens.slice(0, LAYERS.length)),
    element("p", { class: "legend" }, keys, `${figure(total.tokens.at(-1))} output tokens`),
  );
}

const listOf = (view) => (items) => element("ul", {}, items.map((item) => element("li", {}, view(item))));

function causeChoice([rank, cause]) {
  return element(
    "button",
    { class: "choice", "data-id": rank, "aria-current": rank === chosen.cause, click: () => chooseCause(rank) },
    element("span", { class: "spread" }, element("strong", { class: cause.fixable ? "alarm" : "" }, cause.title), cause.lost),
    bar([cause.fixable ? "lost" : "uncached"], [cause.weight], 1),
    element("span", { class: "quiet" }, cause.fix),
  );
}

function threadFacts(thread) {
  const rates = [...thread.sources].map(([source, calls]) => {
    const input = inputOf(calls);
    return `${((100 * input[0]) / (sum(input) || 1)).toFixed(1)}% read, ${source}`;
  });
  const misses = thread.calls.filter((call) => call.misses.length).length;
  const facts = [counted(thread.calls.length, "call"), misses && counted(misses, "miss", "misses"), ...rates, thread.remark];
  return facts.filter(Boolean).join(" · ");
}

function threadChoice(thread) {
  const click = () => {
    chooseCall(openingCall(thread));
    byId("timeline").focus();
  };
  return element(
    "button",
    { class: "choice", "data-id": thread.calls[0].position, "aria-current": thread === chosen.call?.thread, click },
    element("strong", {}, thread.name),
    element("span", { class: "quiet" }, threadFacts(thread)),
    [...thread.sources.values()].map((calls) => bar(LAYERS, inputOf(calls))),
  );
}

const openingCall = (thread) => thread.calls.find(isWantedMiss) ?? thread.calls[0];

function markCurrent(list, id) {
  for (const choice of byId(list).querySelectorAll(".choice")) choice.ariaCurrent = choice.dataset.id === String(id);
}

function listThreads() {
  const wanted = byId("search").value.trim().toLowerCase();
  const threads = page.threads.filter(
    (thread) => thread.words.includes(wanted) && (chosen.cause === null || thread.calls.some(isWantedMiss)),
  );
  const list = paged(threads, { noun: "threads", size: THREADS_SHOWN, draw: listOf(threadChoice) });
  byId("threads").replaceChildren(threads.length ? list : element("p", { role: "status" }, "No thread matches."));
  return threads;
}

/** Narrows the threads and the steps between misses to one cause. Null widens them again. */
function chooseCause(rank) {
  chosen.cause = rank;
  markCurrent("causes", rank);
  byId("search").value = "";
  byId("all-causes").hidden = rank === null;
  byId("all-causes").textContent = rank === null ? "" : `Only ${page.causes[rank].title}. Show all`;
  const [first] = listThreads();
  chooseCall(rank === null ? chosen.call : openingCall(first));
  byId(rank === null ? "search" : "timeline").focus();
}

const stepped = (by) => chosen.call.thread.calls[clamp(chosen.call.step + by, 0, chosen.call.thread.calls.length - 1)];

/** Misses are followed from thread to thread, in the list's order. */
function nearestMiss(direction) {
  const { thread, step } = chosen.call;
  for (let index = page.threads.indexOf(thread); page.threads[index]; index += direction) {
    const isBeyond = (call) => call.thread !== thread || direction * (call.step - step) > 0;
    const found = page.threads[index].calls.filter((call) => isBeyond(call) && isWantedMiss(call));
    if (found.length) return found.at(direction > 0 ? 0 : -1);
  }
  return chosen.call;
}

const BUTTONS = {
  "previous-call": () => stepped(-1),
  "next-call": () => stepped(1),
  "previous-miss": () => nearestMiss(-1),
  "next-miss": () => nearestMiss(1),
};
const KEYS = {
  arrowleft: () => stepped(-1),
  arrowdown: () => stepped(-1),
  arrowright: () => stepped(1),
  arrowup: () => stepped(1),
  pagedown: () => stepped(-CALLS_A_LEAP),
  pageup: () => stepped(CALLS_A_LEAP),
  home: () => stepped(-Infinity),
  end: () => stepped(Infinity),
  p: () => nearestMiss(-1),
  n: () => nearestMiss(1),
};

function showThread(thread) {
  byId("thread-title").replaceChildren(`${thread.name} `, element("small", {}, threadFacts(thread)));
  const legend = [
    element("span", { class: "quiet" }, "Input tokens by call:"),
    ...LAYERS.map((name) => key(name)),
    element("span", { class: "alarm" }, "▼ miss"),
    thread.calls.some((call) => call.label) && element("span", {}, "◆ load, switch or pause"),
    thread.isMixed && element("span", {}, "Pale bars are modelled"),
  ];
  byId("legend").replaceChildren(...legend.filter(Boolean));
  markCurrent("threads", thread.calls[0].position);
}

function chooseCall(call) {
  if (call.thread !== chosen.call?.thread) showThread(call.thread);
  chosen.call = call;
  timeline.show(call);
  const tokens = LAYERS.map((name, layer) => `${figure(call.input[layer])} ${name}`);
  const spoken = [`Call ${call.number}`, call.label, ...tokens, ...call.misses.map((miss) => `miss: ${miss.title}`)];
  Object.assign(byId("timeline"), {
    ariaValueMax: call.thread.calls.length,
    ariaValueNow: call.step + 1,
    ariaValueText: spoken.filter(Boolean).join(", "),
  });
  for (const [id, target] of Object.entries(BUTTONS)) byId(id).ariaDisabled = target() === call;
  const follow = (other) => {
    chooseCall(other);
    byId("timeline").focus();
  };
  byId("call").replaceChildren(...callView(page, call, follow));
}

function showSummary() {
  document.title = `${page.subject} · Thread inspector`;
  byId("subject").textContent = `${page.subject} · ${page.headline}`;
  byId("totals").append(...page.totals.map(totalView));
  byId("notes").append(...page.notes.map((note) => element("li", {}, note)));
  const causes = paged([...page.causes.entries()], { noun: "causes", size: CAUSES_SHOWN, draw: listOf(causeChoice) });
  byId("causes").append(page.causes.length ? causes : "No findings.");
}

function startExplorer() {
  listThreads();
  chooseCall(openingCall(page.threads[0]));
  byId("search").addEventListener("input", listThreads);
  byId("all-causes").addEventListener("click", () => chooseCause(null));
  for (const [id, target] of Object.entries(BUTTONS)) byId(id).addEventListener("click", () => chooseCall(target()));
  byId("timeline").addEventListener("keydown", (event) => {
    const target = KEYS[event.key.toLowerCase()];
    if (!target || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    chooseCall(target());
  });
  addEventListener("resize", () => timeline.show(chosen.call, true));
}

function startThemeButton() {
  const button = byId("theme");
  const system = matchMedia("(prefers-color-scheme: dark)");
  const followSystem = () => (button.ariaPressed = system.matches);
  followSystem();
  system.addEventListener("change", followSystem);
  button.addEventListener("click", () => {
    system.removeEventListener("change", followSystem);
    const isDark = button.ariaPressed !== "true";
    button.ariaPressed = isDark;
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
  });
}

startThemeButton();
showSummary();
document.querySelector("main").hidden = false;
byId("explorer").hidden = !page.threads.length;
if (page.threads.length) startExplorer();
