// One call in detail: why it missed, its tokens, and what the cache did with each block.

const BLOCKS_SHOWN = 12;
const BLOCKS_BEFORE_CUT = 3;

/** Applies the patches of all calls up to this one. patches.py describes them. */
function blocksOf(page, call) {
  const numbers = [];
  for (const { patch } of page.calls.slice(0, call.position + 1)) {
    if (!patch) continue;
    const [, changes] = patch;
    for (let index = 0, at = 0; index < changes.length; at++, index += 2) {
      if (changes[index] < 0) at -= changes[index++];
      numbers[2 * at] = changes[index];
      numbers[2 * at + 1] = changes[index + 1];
    }
  }
  return Array.from({ length: call.patch[0] }, (_, at) => {
    const [kind, name, hash, tokens, sections, markers] = page.contents[numbers[2 * at + 1]];
    const fate = page.fates[call.fateEnds.findIndex((end) => at < end)];
    return { at, path: page.paths[numbers[2 * at]], kind, name, hash, tokens, sections, markers, fate };
  });
}

function callView(page, call, choose) {
  const parent = page.calls[call.parent];
  const origin = parent ? `continues call ${parent.number}` : call.predicted && "a cold start";
  const facts = [call.model, ...call.facts, origin].filter(Boolean).join(" · ");
  const blocks = call.patch ? blocksOf(page, call) : [];
  return [
    element("h2", { id: "call-title" }, `Call ${call.number} `, call.label && element("small", {}, `◆ after ${call.label}`)),
    element("p", { class: "quiet" }, facts),
    parent && parent.thread !== call.thread && element("button", { click: () => choose(parent) }, "Go to its parent"),
    ...call.misses.map(missView),
    element("div", { class: "halves" }, usageTable(call), blocks.length && sectionTable(page, call, blocks)),
    blocks.length ? blockList(call, blocks) : element("p", {}, "The log does not hold this request's blocks."),
  ].filter(Boolean);
}

function missView(miss) {
  return element(
    "div",
    { class: "miss" },
    element("div", { class: "spread" }, element("h3", { class: "alarm" }, `▼ ${miss.title}`), miss.lost),
    element("p", {}, miss.why),
    element("p", {}, element("strong", {}, "Fix: "), miss.fix),
  );
}

function usageTable(call) {
  const sources = [["Measured", call.reported], ["Modelled", call.predicted]].filter(([, tokens]) => tokens);
  if (!sources.length) return null;
  const names = [key("read", "Read"), key("written", "Written"), key("uncached", "Uncached"), "Output"];
  const rows = names.map((name, index) =>
    element("tr", {}, rowHeading(name), sources.map(([, tokens]) => numberCell(tokens[index]))),
  );
  return table("usage", "Tokens of this call", [["Tokens"], ...sources.map(([name]) => [name, "number"])], rows);
}

function sectionTable(page, call, blocks) {
  const sections = new Map();
  for (const block of blocks) {
    for (const [name, tokens] of block.sections) {
      if (!sections.has(name)) sections.set(name, page.fates.map(() => 0));
      sections.get(name)[page.fates.indexOf(block.fate)] += tokens;
    }
  }
  const largest = Math.max(...[...sections.values()].map(sum));
  const rows = [...sections].map(([name, sizes]) => {
    const words = page.fates.flatMap((fate, index) => (sizes[index] ? `${figure(sizes[index])} ${fate}` : [])).join(", ");
    const picture = element("div", { role: "img", "aria-label": words, title: words }, bar(page.fates, sizes, largest));
    return element("tr", {}, rowHeading(name), numberCell(sum(sizes)), element("td", {}, picture));
  });
  if (call.framingTokens) {
    rows.push(element("tr", {}, rowHeading("Provider's framing"), numberCell(call.framingTokens), element("td", {})));
  }
  return table("sections", "Blocks by section", [["Section"], ["Tokens", "number"], ["Cache, modelled"]], rows);
}

/** Opens at the cut or, with none, where the reads end. */
function blockList(call, blocks) {
  const cuts = Map.groupBy(call.misses.filter((miss) => miss.cut !== null), (miss) => miss.cut);
  const focus = cuts.size ? Math.min(...cuts.keys()) : call.fateEnds[0];
  const headings = [["Block"], ["Cache"], ["Tokens", "number"], ["Section"], ["Holds"], ["Hash"]];
  const draw = (shown) => table("blocks", "Blocks", headings, shown.flatMap((block) => blockRows(block, cuts)));
  const list = element("div", {});

  function show(section) {
    const chosen = section ? blocks.filter((block) => block.sections.some(([name]) => name === section)) : blocks;
    const start = section ? 0 : clamp(focus - BLOCKS_BEFORE_CUT, 0, blocks.length - BLOCKS_SHOWN);
    list.replaceChildren(paged(chosen, { noun: "blocks", size: BLOCKS_SHOWN, start, draw }));
  }

  show("");
  const menu = element(
    "select",
    { "aria-label": "Section of the blocks shown", change: (event) => show(event.target.value) },
    new Option("All sections", ""),
    sectionNames(blocks).map((name) => new Option(name, name)),
  );
  const title = element("h3", {}, "Blocks, in the cache's order ", element("small", {}, "modelled; tokens are estimates"));
  return element("div", {}, element("div", { class: "spread" }, title, menu), list);
}

function sectionNames(blocks) {
  const names = new Set();
  for (const block of blocks) for (const [name] of block.sections) names.add(name);
  return [...names];
}

const cutNote = (miss) => element("span", {}, `▼ The prefix is cut here: ${miss.title}`);

function blockRows(block, cuts) {
  const cutRows = (cuts.get(block.at) ?? []).map((miss) =>
    element("tr", { class: "cut" }, element("td", { colspan: 6 }, cutNote(miss))),
  );
  const [section = "", ...others] = sectionNames([block]);
  const row = element(
    "tr",
    {},
    rowHeading(element("code", {}, block.path)),
    element("td", {}, key(block.fate), block.markers && element("small", {}, ` ${block.markers}`)),
    numberCell(block.tokens),
    element("td", { title: others.join(", ") }, section, others.length && ` +${others.length}`),
    element("td", {}, block.kind, block.name && [" ", element("code", {}, block.name)]),
    element("td", { class: "quiet" }, element("code", {}, block.hash)),
  );
  return [...cutRows, row];
}
