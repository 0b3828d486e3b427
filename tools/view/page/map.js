// EXEC as lanes by time, and under it the whole trace as a strip to scrub.

import { remarkLook } from "./cursor.js";
import { html, panel, thousands } from "./dom.js";
import { drawLanes, laneState } from "./lanes.js";

/** @import {Cursor} from "./cursor.js" */
/** @import {Wave} from "./trace.js" */

const MAP_LEFT = 34;
const MAP_RIGHT = 10;
const MAP_TOP = 20;
const WIDEST_STEP = 120;
const FEWEST_STEPS = 16;
/** How many steps a long trace shows at first. */
const USUAL_STEPS = 600;

/**
 * For each lane, the shares of some steps in which it is on, and on as a helper.
 * @param {Wave} wave
 * @param {number} start
 * @param {number} end
 */
function laneShares(wave, start, end) {
  const { exec, live } = wave.data.steps;
  const shares = { on: new Float32Array(wave.lanes), helper: new Float32Array(wave.lanes) };
  for (let first = start, step = start + 1; first < end; step += 1) {
    if (step === end || exec[step] !== exec[first] || live[step] !== live[first]) {
      const [execMask, liveMask, share] = [
        wave.exec(first),
        wave.live(first),
        (step - first) / (end - start),
      ];
      for (let lane = 0; lane < wave.lanes; lane += 1) {
        const state = laneState(execMask, liveMask, lane);
        if (state !== "off") {
          shares[state][lane] += share;
        }
      }
      first = step;
    }
  }
  return shares;
}

/**
 * Some steps as columns: one for each step, or one for each pixel if they are more.
 * @param {Wave} wave
 * @param {number} first
 * @param {number} count
 * @param {number} width
 */
function mapColumns(wave, first, count, width) {
  const total = Math.min(count, Math.floor(width));
  const edge = (/** @type {number} */ column) =>
    Math.min(wave.length, first + Math.floor((column * count) / total));
  const left = (/** @type {number} */ column) => MAP_LEFT + Math.round((column * width) / total);
  return Array.from({ length: total }, (_, column) => column)
    .filter((column) => edge(column) < wave.length)
    .map((column) => ({
      x: left(column),
      width: left(column + 1) - left(column),
      ...laneShares(wave, edge(column), edge(column + 1)),
    }));
}

/**
 * Joins neighbours that look the same, which saves most of the painting.
 * @param {ReturnType<typeof mapColumns>} columns
 */
function merged(columns) {
  const joined = columns.slice(0, 1);
  for (const column of columns.slice(1)) {
    const last = joined[joined.length - 1];
    if (
      column.on.every((share, lane) => share === last.on[lane] && column.helper[lane] === last.helper[lane])
    ) {
      last.width += column.width;
    } else {
      joined.push(column);
    }
  }
  return joined;
}

/** A canvas with a costly picture that is kept, under marks that are drawn anew. */
class LayeredCanvas {
  /** @param {string} classes */
  constructor(classes) {
    this.element = html("canvas", classes);
    this.picture = html("canvas", "");
    this.key = "";
  }

  /** The room for steps. */
  get width() {
    return Math.max(1, this.element.clientWidth - MAP_LEFT - MAP_RIGHT);
  }

  /**
   * @param {string} key All that the picture depends on, beside the size.
   * @param {(context: CanvasRenderingContext2D) => void} paint
   */
  draw(key, paint) {
    const [width, height] = [this.element.clientWidth, this.element.clientHeight].map((size) =>
      Math.max(1, size),
    );
    const begin = (/** @type {HTMLCanvasElement} */ canvas) => {
      [canvas.width, canvas.height] = [
        Math.round(width * devicePixelRatio),
        Math.round(height * devicePixelRatio),
      ];
      const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
      context.scale(devicePixelRatio, devicePixelRatio);
      context.font = "10px system-ui, sans-serif";
      return context;
    };
    const fullKey = `${key} ${width} ${height} ${devicePixelRatio}`;
    if (fullKey !== this.key) {
      this.key = fullKey;
      paint(begin(this.picture));
    }
    const context = begin(this.element);
    context.drawImage(this.picture, 0, 0, width, height);
    return context;
  }

  /** @param {(x: number, y: number, isPress: boolean) => void} action Takes the share of the way across. */
  onDrag(action) {
    const act = (/** @type {PointerEvent} */ event) =>
      action((event.offsetX - MAP_LEFT) / this.width, event.offsetY, event.type === "pointerdown");
    this.element.addEventListener("pointerdown", (event) => {
      this.element.setPointerCapture(event.pointerId);
      act(event);
    });
    this.element.addEventListener("pointermove", (event) => event.buttons === 1 && act(event));
  }
}

export class ExecMap {
  /** @param {Cursor} cursor */
  constructor(cursor) {
    this.cursor = cursor;
    this.map = new LayeredCanvas("map");
    this.overview = new LayeredCanvas("overview");
    this.first = 0;
    this.wanted = USUAL_STEPS;
    /** @type {Record<string, string>} */
    this.colours = {};
    const key = (/** @type {string} */ state, /** @type {string} */ text) =>
      html("span", "", drawLanes({ state: () => state, lanes: 1, cell: 12, height: 11 }), text);
    const sign = (/** @type {boolean} */ is_cause, /** @type {string} */ text) => {
      const look = remarkLook({ wave: 0, step: 0, finding: null, is_cause, text });
      return cursor.run.remarks.length > 0 && html("span", "", html("span", look.name, look.sign), text);
    };
    const legend = [
      key("on", "on"),
      cursor.run.pixels && key("helper", "helper"),
      key("off", "off"),
      sign(true, "begins"),
      sign(false, "shows"),
    ];
    this.element = panel("map-panel", "EXEC: lanes by time", legend, this.map.element, this.overview.element);
    this.map.onDrag((x, y, isPress) => {
      cursor.go(this.first + x * this.count);
      if (isPress && y >= MAP_TOP) {
        cursor.chooseLane(Math.floor((y - MAP_TOP) / this.laneHeight));
      }
    });
    this.overview.onDrag((x) => cursor.go(x * cursor.wave.length));
    this.map.element.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(Math.max(-0.5, Math.min(0.5, event.deltaY / 300))));
    });
    new ResizeObserver(() => cursor.changed()).observe(this.element);
  }

  /** How many steps the map has room for. */
  get count() {
    return Math.round(Math.max(Math.min(this.wanted, this.cursor.wave.length), this.map.width / WIDEST_STEP));
  }

  get laneHeight() {
    const least = this.cursor.run.pixels || innerHeight >= 1000 ? 3 : 2;
    return Math.max(least, Math.min(14, Math.floor(160 / this.cursor.wave.lanes)));
  }

  /** @param {number} factor */
  zoom(factor) {
    const share = (this.cursor.step - this.first) / this.count;
    this.wanted = Math.max(FEWEST_STEPS, Math.min(this.wanted, this.cursor.wave.length) * factor);
    this.first = Math.round(this.cursor.step - share * this.count);
    this.cursor.changed();
  }

  /** A canvas cannot use the style sheet's colours until an element has resolved them. */
  readColours() {
    for (const name of ["on", "off", "helper", "text", "faint", "bug", "cause", "panel"]) {
      this.map.element.style.color = `var(--${name})`;
      this.colours[name] = getComputedStyle(this.map.element).color;
    }
  }

  draw() {
    const { wave, step, lane, waveIndex } = this.cursor;
    const [count, height] = [this.count, wave.lanes * this.laneHeight];
    if (step < this.first || step >= this.first + count) {
      this.first = step - (count >> 1);
    }
    this.first = Math.max(0, Math.min(this.first, wave.length - count));
    this.map.element.style.height = `${MAP_TOP + height + 8}px`;
    const scale = this.map.width / count;
    const context = this.map.draw(`${waveIndex} ${this.first} ${count} ${this.colours.on}`, (picture) =>
      this.paintLanes(picture),
    );
    context.strokeStyle = context.fillStyle = this.colours.text;
    context.lineWidth = 1.5;
    context.strokeRect(
      MAP_LEFT + Math.round((step - this.first) * scale) - 0.5,
      MAP_TOP - 2,
      Math.max(scale, 2),
      height + 3,
    );
    const middle = MAP_TOP + (lane + 0.5) * this.laneHeight;
    context.fill(new Path2D(`M${MAP_LEFT - 2} ${middle}l-6 -4v8z`));
    this.paintRemarks(context, (at) => MAP_LEFT + (at + 0.5 - this.first) * scale, MAP_TOP - 9);
    this.drawOverview();
  }

  /** @param {CanvasRenderingContext2D} context */
  paintLanes(context) {
    const [{ wave }, { colours, laneHeight }] = [this.cursor, this];
    const [columns, hasGaps] = [
      mapColumns(wave, this.first, this.count, this.map.width),
      this.map.width >= 6 * this.count,
    ];
    for (const column of hasGaps ? columns : merged(columns)) {
      const width = column.width - (hasGaps ? 1 : 0);
      for (let lane = 0; lane < wave.lanes; lane += 1) {
        const y = MAP_TOP + lane * laneHeight;
        const height = laneHeight - (laneHeight >= 5 ? 1 : 0) - (lane % 4 === 3 && laneHeight > 2 ? 1 : 0);
        const isHelper = column.helper[lane] > column.on[lane];
        const share = isHelper ? column.helper[lane] : column.on[lane];
        if (share < 1 || isHelper) {
          [context.globalAlpha, context.fillStyle] = [1, colours.off];
          context.fillRect(column.x, y, width, height);
        }
        context.globalAlpha = share > 0 ? 0.25 + 0.75 * share : 0;
        context.strokeStyle = context.fillStyle = isHelper ? colours.helper : colours.on;
        if (isHelper && hasGaps && height >= 5) {
          context.lineWidth = 2;
          context.strokeRect(column.x + 1, y + 1, width - 2, height - 2);
        } else if (share > 0) {
          // Too small to be hollow, a helper is a thin line.
          context.fillRect(column.x, isHelper ? y + (height >> 1) : y, width, isHelper ? 1 : height);
        }
      }
    }
    context.globalAlpha = 1;
    this.paintAxes(context);
  }

  /** @param {CanvasRenderingContext2D} context */
  paintAxes(context) {
    const { wave, remarks } = this.cursor;
    const scale = this.map.width / this.count;
    [context.fillStyle, context.textAlign, context.textBaseline] = [this.colours.faint, "right", "middle"];
    const laneStride = [1, 4, 8, 16].find((stride) => stride * this.laneHeight >= 14) ?? 16;
    for (let lane = 0; lane < wave.lanes; lane += laneStride) {
      context.fillText(String(lane), MAP_LEFT - 11, MAP_TOP + (lane + 0.5) * this.laneHeight);
    }
    const least = Math.max(1, (16 + 7 * thousands(wave.data.skipped + wave.length).length) / scale);
    const power = 10 ** Math.floor(Math.log10(least));
    const stride = [1, 2, 5].map((digit) => digit * power).find((round) => round >= least) ?? 10 * power;
    context.textAlign = "center";
    const first = this.first + stride - 1 - ((wave.data.skipped + this.first) % stride);
    for (let step = first; step < Math.min(wave.length, this.first + this.count); step += stride) {
      const number = wave.data.skipped + step + 1;
      const isMarked = remarks.some((remark) => Math.abs(remark.step - step) * scale < 22);
      const fits =
        (step - this.first + 0.5) * scale + 3 * thousands(number).length < this.map.width + MAP_RIGHT;
      if (!isMarked && fits) {
        context.fillText(thousands(number), MAP_LEFT + (step - this.first + 0.5) * scale, MAP_TOP - 9);
      }
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {(step: number) => number} position
   * @param {number} y
   */
  paintRemarks(context, position, y) {
    for (const remark of this.cursor.remarks.filter(({ step }) => position(step) >= MAP_LEFT)) {
      const [x, colour] = [position(remark.step), remark.is_cause ? this.colours.cause : this.colours.bug];
      const diamond = new Path2D(`M${x} ${y - 6}l6 6l-6 6l-6 -6z`);
      [context.strokeStyle, context.lineWidth] = [this.colours.panel, 6];
      context.stroke(diamond);
      [context.strokeStyle, context.lineWidth, context.fillStyle] = [
        colour,
        2,
        remark.is_cause ? this.colours.panel : colour,
      ];
      context.fill(diamond);
      context.stroke(diamond);
    }
  }

  /** How many lanes are on, over the whole trace. It is left out while the map shows all of that. */
  drawOverview() {
    const { wave, step, waveIndex } = this.cursor;
    this.overview.element.style.display =
      wave.length <= this.count && wave.length <= USUAL_STEPS ? "none" : "";
    const [scale, height] = [this.overview.width / wave.length, this.overview.element.clientHeight - 3];
    const context = this.overview.draw(`${waveIndex} ${this.colours.on}`, (picture) => {
      [picture.fillStyle, picture.globalAlpha] = [this.colours.on, 0.45];
      for (const column of mapColumns(wave, 0, wave.length, this.overview.width)) {
        const bar = ((height - 4) * column.on.reduce((sum, share) => sum + share)) / wave.lanes;
        picture.fillRect(column.x, height - bar, column.width, bar);
      }
    });
    context.strokeStyle = context.fillStyle = this.colours.text;
    context.strokeRect(
      MAP_LEFT + this.first * scale,
      2.5,
      Math.min(this.count, wave.length) * scale,
      height - 2,
    );
    context.fillRect(MAP_LEFT + (step + 0.5) * scale - 1, 0, 2, height + 3);
    this.paintRemarks(context, (at) => MAP_LEFT + (at + 0.5) * scale, height / 2);
  }
}
