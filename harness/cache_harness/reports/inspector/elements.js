// Building blocks. Strings only ever become text nodes, so a name from a log cannot be markup.

const LAYERS = ["read", "written", "uncached"];

const byId = (id) => document.getElementById(id);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const figure = new Intl.NumberFormat("en-US").format;
const counted = (number, one, many = `${one}s`) => `${figure(number)} ${number === 1 ? one : many}`;
const clamp = (number, low, high) => Math.max(low, Math.min(number, high));
const classOf = (fate) => fate.replace(" ", "-");

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

const element = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const shape = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const key = (fate, text = fate) => element("span", { class: `key ${classOf(fate)}` }, text);

/** A stacked bar, of which `whole` is the full width. The same figures always stand beside it as text. */
function bar(names, sizes, whole = sum(sizes)) {
  const parts = names.map((name, index) => {
    if (!sizes[index]) return null;
    const part = element("span", { class: classOf(name) });
    part.style.width = `${(100 * sizes[index]) / whole}%`;
    return part;
  });
  return element("span", { class: "bar", "aria-hidden": true }, parts);
}

function table(kind, label, headings, rows) {
  const head = element("tr", {}, headings.map(([text, style = ""]) => element("th", { scope: "col", class: style }, text)));
  const whole = element("table", { class: kind, "aria-label": label }, element("thead", {}, head), element("tbody", {}, rows));
  return element("div", { class: "scrolls" }, whole);
}

const rowHeading = (...content) => element("th", { scope: "row" }, ...content);
const numberCell = (number) => element("td", { class: "number" }, figure(number));

/** Shows `size` items at a time, so that a list costs the same however long it is. */
function paged(items, { noun, size, start = 0, draw }) {
  const body = element("div", {});
  const status = element("span", { class: "quiet", role: "status" });
  const back = element("button", { "aria-label": `Previous ${noun}`, click: () => show(start - size) }, "Previous");
  const on = element("button", { "aria-label": `Next ${noun}`, click: () => show(start + size) }, "Next");

  function show(first) {
    if (first >= items.length) return;
    start = Math.max(first, 0);
    const end = Math.min(start + size, items.length);
    body.replaceChildren(draw(items.slice(start, end)));
    status.textContent = `${figure(start + 1)} to ${figure(end)} of ${figure(items.length)}`;
    // A button that is really disabled would drop the keyboard's focus.
    back.ariaDisabled = start === 0;
    on.ariaDisabled = end === items.length;
  }

  show(start);
  return element("div", {}, body, items.length > size && element("div", { class: "steps" }, back, on, status));
}
