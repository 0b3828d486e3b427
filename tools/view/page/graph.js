// The control-flow graph: blocks in the order of the code, and on each edge the lanes that last took it.

import { clickable, html, panel, reveal, svg, thousands } from "./dom.js";
import { drawExec } from "./lanes.js";
import { addTo, countUpTo } from "./trace.js";

/** @import {Cursor} from "./cursor.js" */
/** @import {Block, Wave} from "./trace.js" */

const GRAPH_WIDTH = 256;
const BLOCK_LEFT = 38;
const BLOCK_WIDTH = 180;
const BLOCK_HEAD = 24;
const EDGE_ROW = 29;
const BLOCK_GAP = 18;
/** How many edges fit side by side in each margin. */
const TRACKS = 4;

/**
 * @param {string} text
 * @param {number} most
 */
function shortened(text, most) {
  return text.length > most ? `${text.slice(0, most - 1)}…` : text;
}

/** @param {Block} block */
function blockHeight(block) {
  return BLOCK_HEAD + EDGE_ROW * block.successors.length + 2;
}

/**
 * Gives each edge that jumps the innermost track that shorter ones leave free. Edges back have their own.
 * @param {Block[]} blocks
 * @returns {Map<string, number>}
 */
function assignTracks(blocks) {
  const jumps = blocks.flatMap((block, from) =>
    block.successors.filter((to) => to !== from + 1).map((to) => ({ from, to })),
  );
  const used = [new Uint8Array(blocks.length), new Uint8Array(blocks.length)];
  const tracks = new Map();
  for (const { from, to } of jumps.sort((a, b) => Math.abs(a.from - a.to) - Math.abs(b.from - b.to))) {
    const passed = used[to > from ? 0 : 1].subarray(Math.min(from, to), Math.max(from, to) + 1);
    const track = Math.min(
      TRACKS - 1,
      passed.reduce((most, count) => Math.max(most, count)),
    );
    passed.fill(track + 1);
    tracks.set(`${from} ${to}`, track);
  }
  return tracks;
}

export class Graph {
  /** @param {Cursor} cursor */
  constructor(cursor) {
    const { blocks } = cursor.run;
    this.cursor = cursor;
    this.firsts = blocks.map((block) => block.first);
    this.tracks = assignTracks(blocks);
    /** @type {number[]} */
    this.tops = [12];
    blocks.forEach((block, index) => this.tops.push(this.tops[index] + blockHeight(block) + BLOCK_GAP));
    /** @type {Map<Wave, Map<string, number[]>>} */
    this.crossings = new Map();
    this.followed = -1;
    this.picture = svg("svg", { class: "graph", width: GRAPH_WIDTH, height: this.tops[blocks.length] });
    this.scroller = html("div", "scroll", this.picture);
    this.element = panel("flow", "Control flow", [html("span", "", "lanes on each edge")], this.scroller);
    this.scroller.addEventListener("scroll", () => this.drawBlocks());
  }

  /** @param {number} step */
  blockOf(step) {
    return countUpTo(this.firsts, this.cursor.wave.data.steps.inst[step]) - 1;
  }

  /**
   * The steps that follow an edge: the first of its target, each time.
   * @param {number} from
   * @param {number} to
   */
  arrivals(from, to) {
    const { wave } = this.cursor;
    let crossings = this.crossings.get(wave);
    if (!crossings) {
      crossings = new Map();
      for (let step = 1; step < wave.length; step += 1) {
        if (this.firsts[this.blockOf(step)] === wave.data.steps.inst[step]) {
          addTo(crossings, `${this.blockOf(step - 1)} ${this.blockOf(step)}`, step);
        }
      }
      this.crossings.set(wave, crossings);
    }
    return crossings.get(`${from} ${to}`) ?? [];
  }

  draw() {
    const current = this.blockOf(this.cursor.step);
    if (current !== this.followed) {
      this.followed = current;
      reveal(this.scroller, this.tops[current], this.tops[current + 1] - BLOCK_GAP);
    }
    this.drawBlocks();
  }

  /** Only what is in view, and the edges that pass through it. */
  drawBlocks() {
    const { blocks } = this.cursor.run;
    const first = countUpTo(this.tops, this.scroller.scrollTop) - 1;
    const last = countUpTo(this.tops, this.scroller.scrollTop + this.scroller.clientHeight);
    const boxes = blocks.flatMap((_, index) => (index >= first && index <= last ? [this.box(index)] : []));
    const edges = blocks.flatMap((block, from) =>
      block.successors.flatMap((to, row) =>
        Math.max(from, to) >= first && Math.min(from, to) <= last ? [this.edge(from, to, row)] : [],
      ),
    );
    this.picture.replaceChildren(...boxes, ...edges);
  }

  /** @param {number} index */
  box(index) {
    const { run, wave, step } = this.cursor;
    const [block, top] = [run.blocks[index], this.tops[index]];
    const [from, to] = [block.first, block.last].map((inst) => run.insts[inst].line);
    const [visits, lines] = [wave.visits.get(from) ?? [], from === to ? String(from) : `${from}–${to}`];
    const look = index === this.blockOf(step) ? "current" : visits.length > 0 ? "" : "unreached";
    const box = svg(
      "g",
      { class: `block ${look}` },
      svg("rect", { x: BLOCK_LEFT, y: top, width: BLOCK_WIDTH, height: blockHeight(block), rx: 6 }),
      svg(
        "text",
        { class: "name", x: BLOCK_LEFT + 9, y: top + 17 },
        shortened(block.name, 23 - lines.length),
      ),
      svg(
        "text",
        { class: "faint", x: BLOCK_LEFT + BLOCK_WIDTH - 9, y: top + 17, "text-anchor": "end" },
        lines,
      ),
    );
    return clickable(box, () => this.cursor.goToNextOf(visits));
  }

  /**
   * @param {number} from
   * @param {number} to
   * @param {number} row Its place among the edges of its block.
   */
  edge(from, to, row) {
    const { run, wave, step } = this.cursor;
    const arrivals = this.arrivals(from, to);
    const [count, y] = [countUpTo(arrivals, step + 1), this.tops[from] + BLOCK_HEAD + row * EDGE_ROW];
    const last = arrivals[count - 1];
    const isLatest =
      count > 0 &&
      (last > step ||
        (to === this.blockOf(step) && step - last === wave.data.steps.inst[step] - this.firsts[to]));
    const lanes =
      count > 0 && drawExec(wave, last, Math.max(2, Math.min(12, Math.floor(140 / wave.lanes))), 9);
    const times = count > 0 ? `×${thousands(count)}` : "";
    const arrow = to === from + 1 ? "↓" : to > from ? "↘" : "↖";
    const edge = svg(
      "g",
      { class: `edge ${count > 0 ? "taken" : ""} ${isLatest ? "latest" : ""}` },
      ...this.route(from, to, y + 14),
      svg(
        "text",
        { class: count > 0 ? "" : "faint", x: BLOCK_LEFT + 9, y: y + 10 },
        `${arrow} ${shortened(run.blocks[to].name, 21 - times.length)}`,
      ),
      svg(
        "text",
        { class: "faint", x: BLOCK_LEFT + BLOCK_WIDTH - 9, y: y + 10, "text-anchor": "end" },
        times,
      ),
      svg("g", { transform: `translate(${BLOCK_LEFT + 9} ${y + 15})` }, lanes),
    );
    return clickable(edge, () => this.cursor.goToNextOf(arrivals));
  }

  /**
   * Straight down to the next block; otherwise forwards on the right, and backwards on the left.
   * @param {number} from
   * @param {number} to
   * @param {number} y Where it leaves its block.
   */
  route(from, to, y) {
    const paths = (/** @type {string} */ line, /** @type {string} */ head) => [
      svg("path", { class: "line", d: line }),
      svg("path", { class: "head", d: head }),
    ];
    if (to === from + 1) {
      const [x, top] = [BLOCK_LEFT + BLOCK_WIDTH / 2, this.tops[to]];
      return paths(`M${x} ${top - BLOCK_GAP}V${top - 6}`, `M${x} ${top - 1}l-4 -7h8z`);
    }
    const side = to > from ? 1 : -1;
    const [x, end] = [BLOCK_LEFT + (side > 0 ? BLOCK_WIDTH : 0), this.tops[to] + 11];
    const out = x + side * (15 + 6 * (this.tracks.get(`${from} ${to}`) ?? 0));
    const [corner, turn] = [out - 5 * side, 5 * side];
    const line = `M${x} ${y}H${corner}Q${out} ${y} ${out} ${y + turn}V${end - turn}Q${out} ${end} ${corner} ${end}H${x + 6 * side}`;
    return paths(line, `M${x + side} ${end}l${7 * side} -4v8z`);
  }
}
