// A thread's calls as stacked bars. Each layer is one path, so thousands of calls draw at once.

const PLOT = { left: 44, right: 8, top: 34, bottom: 20, widestStep: 56, narrowestStep: 6, closeUpStep: 14 };
const LABEL_CHARACTER_WIDTH = 6.5;
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 }).format;

/** The least of 1, 2, 5, 10, 20, … that is at least `least`. */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

class Plot {
  constructor(svg, height, choose) {
    Object.assign(this, { svg, height, calls: [] });
    svg.setAttribute("height", height);
    svg.addEventListener("click", (event) => choose(this.callAt(event)));
  }

  get room() {
    return Math.max(this.svg.parentElement.clientWidth - PLOT.left - PLOT.right, PLOT.widestStep);
  }

  callAt(event) {
    const x = event.clientX - this.svg.getBoundingClientRect().left - PLOT.left;
    return this.calls[clamp(Math.floor(x / this.step), 0, this.calls.length - 1)];
  }

  x(index) {
    return PLOT.left + index * this.step;
  }

  y(tokens) {
    return this.height - PLOT.bottom - (tokens / this.peak) * (this.height - PLOT.bottom - PLOT.top);
  }

  draw(calls) {
    this.calls = calls;
    this.step = Math.min(this.room / calls.length, PLOT.widestStep);
    this.peak = calls.reduce((peak, call) => Math.max(peak, sum(call.input)), 1);
    this.cursor = shape("rect", { class: "cursor", y: PLOT.top - 2, height: this.y(0) - PLOT.top + 4, rx: 2 });
    this.svg.replaceChildren(...this.axes(), ...this.bars(), ...this.marks(), ...this.labels(), this.cursor);
  }

  point(call) {
    const width = Math.max(this.step, 4);
    filled(this.cursor, { x: this.x(this.calls.indexOf(call) + 0.5) - width / 2, width }, []);
  }

  *axes() {
    for (let tokens = 0; tokens <= this.peak; tokens += roundStep(this.peak / 4)) {
      const y = this.y(tokens);
      yield shape("line", { class: "rule", x1: PLOT.left, x2: PLOT.left + this.room, y1: y, y2: y });
      yield shape("text", { x: PLOT.left - 6, y: y + 4, "text-anchor": "end" }, compact(tokens));
    }
    for (let index = 0; index < this.calls.length; index += roundStep(48 / this.step)) {
      const place = { x: this.x(index + 0.5), y: this.height - 4, "text-anchor": "middle" };
      yield shape("text", place, String(this.calls[index].number));
    }
  }

  *bars() {
    const gap = this.step < PLOT.narrowestStep ? 0 : this.step * 0.08;
    for (const [source, calls] of Map.groupBy(this.calls.entries(), ([, call]) => call.source)) {
      const fade = source === "modelled" && this.calls[0].thread.isMixed ? "faded" : "";
      for (const [layer, name] of LAYERS.entries()) {
        const boxes = calls.map(([index, { input }]) => {
          const floor = sum(input.slice(0, layer));
          return `M${this.x(index) + gap} ${this.y(floor)}V${this.y(floor + input[layer])}h${this.step - 2 * gap}V${this.y(floor)}z`;
        });
        yield shape("path", { class: `${name} ${fade}`, d: boxes.join("") });
      }
    }
  }

  *marks() {
    const outline = (isMarked, y, strokes) =>
      this.calls.map((call, index) => (isMarked(call) ? `M${this.x(index + 0.5)} ${y}${strokes}` : "")).join("");
    yield shape("path", { class: "lost", d: outline((call) => call.misses.length, PLOT.top - 4, "l-5 -9h10z") });
    yield shape("path", { class: "event", d: outline((call) => call.label, 6, "l4 4l-4 4l-4 -4z") });
  }

  /** A label is written out where it fits before the next one. */
  *labels() {
    const labelled = [...this.calls.keys()].filter((index) => this.calls[index].label);
    for (const [order, index] of labelled.entries()) {
      const x = this.x(index + 0.5) + 7;
      const end = order + 1 < labelled.length ? this.x(labelled[order + 1] + 0.5) - 5 : PLOT.left + this.room;
      const { label } = this.calls[index];
      if (label.length * LABEL_CHARACTER_WIDTH <= end - x) yield shape("text", { x, y: 14 }, label);
    }
  }
}

/** The whole thread and, where its bars are too thin to click, a close-up of the calls around the chosen one. */
class Timeline {
  constructor(choose) {
    this.overview = new Plot(byId("overview"), 190, choose);
    this.closeUp = new Plot(byId("close-up"), 140, choose);
  }

  show(call, isResized = false) {
    const { overview, closeUp } = this;
    const { calls } = call.thread;
    if (isResized || overview.calls !== calls) overview.draw(calls);
    overview.point(call);
    const isCrowded = overview.step < PLOT.narrowestStep;
    closeUp.svg.toggleAttribute("hidden", !isCrowded);
    if (!isCrowded) return;
    if (isResized || !closeUp.calls.includes(call)) {
      const size = Math.floor(closeUp.room / PLOT.closeUpStep);
      const first = clamp(call.step - (size >> 1), 0, calls.length - size);
      closeUp.draw(calls.slice(first, first + size));
    }
    closeUp.point(call);
  }
}
