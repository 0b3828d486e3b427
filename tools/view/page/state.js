// The current step: what it is, what it read and wrote, and all the registers after it.

import { remarkLook } from "./cursor.js";
import { choice, clickable, html, panel, present } from "./dom.js";
import { EVERY_LANE, FORMATS, drawLanes, laneState, valueTexts } from "./lanes.js";
import { highlighted } from "./listing.js";
import { hasLane } from "./trace.js";

/** @import {Cursor} from "./cursor.js" */
/** @import {Child} from "./dom.js" */
/** @import {Contents, Mask} from "./trace.js" */

/** Of an operand with more registers, such as a matrix, the rest can be chosen from the list of all. */
const MOST_ENTRIES = 8;

/**
 * @param {string} name
 * @param {Node} value
 */
function entry(name, value) {
  return html("div", "entry", html("span", "name", name), value);
}

/**
 * A float cut to what fits a wide wave.
 * @param {string} text
 */
function rounded(text) {
  return text.includes(".") && text.length > 6 ? Number(text).toPrecision(3) : text;
}

/** @param {string | null} text */
function scalarValue(text) {
  return html("span", text === null ? "garbage" : "", text ?? "garbage");
}

/**
 * @param {string} title
 * @param {Child[]} entries
 */
function titled(title, entries) {
  return entries.some(Boolean) ? [html("h3", "", title), ...entries] : [];
}

export class State {
  /** @param {Cursor} cursor */
  constructor(cursor) {
    this.cursor = cursor;
    this.format = choice("How values are shown (x)", FORMATS, (index) => {
      cursor.format = index;
      cursor.changed();
    });
    this.digits = 0;
    this.body = html("div", "scroll state");
    this.element = panel("", "This step", [html("span", "", "values", this.format)], this.body);
  }

  draw() {
    const { run, wave, step, lane, format, pinned } = this.cursor;
    const { writes, registers, masks } = wave.data;
    const all = wave.contents([...registers.keys()], step);
    const written = all.filter((it) => writes.step[it.writes[0]] === step);
    const isFresh = (/** @type {Contents} */ it) =>
      written.includes(it) && hasLane(masks[writes.lanes[it.writes[0]]], lane);
    const execAfter = wave.exec(Math.min(step + 1, wave.length - 1));
    this.digits = 0;
    this.format.selectedIndex = format;
    this.body.replaceChildren(
      ...present([
        ...this.heading(),
        ...titled("Ran with", [this.exec()]),
        ...titled("Quads after this step", [run.pixels && this.quads(execAfter)]),
        ...titled("Result", this.results(written)),
        ...titled("Read", this.operands()),
        ...titled(
          "Kept in view",
          all.filter((it) => pinned.has(it.name)).map((it) => this.entryOf(it, step, execAfter)),
        ),
        ...titled(`Registers in lane ${lane}`, [
          html("div", "registers", ...all.map((it) => this.summary(it, isFresh(it)))),
        ]),
      ]),
    );
  }

  /** The instruction, what it does, and what is wrong with it. */
  heading() {
    const { run, wave, step, remarks } = this.cursor;
    const inst = wave.inst(step);
    const irLine = run.lines.find((line) => line.number === inst.line)?.ir;
    const origin = run.ir?.find((line) => line.number === irLine);
    const here = remarks.filter((remark) => remark.step === step);
    const details = here.flatMap((it) =>
      it.is_cause || it.finding === null ? [] : run.findings[it.finding].details,
    );
    return [
      html("div", "instruction", highlighted(inst.code)),
      html("p", "faint", inst.about),
      origin && html("p", "origin", html("span", "faint", `IR line ${origin.number}: `), origin.text.trim()),
      ...here.map((remark) => html("p", remarkLook(remark).name, remark.text)),
      ...details.map((detail) => html("p", "", detail)),
    ];
  }

  /**
   * What some registers held before the step.
   * @param {string[]} names
   */
  before(names) {
    const { wave, step } = this.cursor;
    const registers = names
      .map((name) => wave.data.registers.indexOf(name))
      .filter((register) => register >= 0);
    return wave.contents(registers, step - 1);
  }

  exec() {
    // Its halves may have been written one by one, and as plain numbers.
    const halves = this.before(["exec_lo", "exec_hi"]);
    const whole = { ...halves[0], name: "exec", kind: "m", writes: halves.flatMap((half) => half.writes) };
    return this.entryOf(whole, this.cursor.step - 1, EVERY_LANE);
  }

  /** @param {Contents[]} written */
  results(written) {
    const { wave, step } = this.cursor;
    const { steps, writes, masks, texts } = wave.data;
    const outcome = texts[steps.text[step]];
    return [
      outcome && html("div", "entry", outcome),
      ...written
        .slice(0, MOST_ENTRIES)
        .map((it) => this.entryOf(it, step, masks[writes.lanes[it.writes[0]]])),
      steps.scc[step] >= 4 && this.scc(step),
    ];
  }

  /** Descriptors are left out where they would crowd out the rest. */
  operands() {
    const { wave, step } = this.cursor;
    const all = wave.inst(step).reads.flatMap((names) => this.before(names));
    const shown = all.filter((it) => !wave.isScalar(it.register) || all.length <= MOST_ENTRIES);
    return [
      ...shown.slice(0, MOST_ENTRIES).map((it) => this.entryOf(it, step - 1, wave.exec(step))),
      wave.inst(step).reads_scc && step > 0 && this.scc(step - 1),
    ];
  }

  /** @param {number} step */
  scc(step) {
    return entry("scc", scalarValue(["0", "1"][this.cursor.wave.data.steps.scc[step] & 3] ?? null));
  }

  /** @param {(lane: number) => string} state */
  mask(state) {
    const { wave, lane: chosen } = this.cursor;
    const lanes = Math.min(wave.lanes, 32);
    const cell = wave.lanes <= 16 ? 16 : 8;
    const firsts = wave.lanes > lanes ? [0, lanes] : [0];
    const count = Array.from({ length: wave.lanes }, (_, lane) => state(lane)).filter(
      (it) => it === "on" || it === "helper",
    ).length;
    const strips = firsts.map((first) =>
      drawLanes({ state, first, lanes: Math.min(lanes, wave.lanes - first), cell, height: 13, chosen }),
    );
    return html("div", "mask", ...strips, html("span", "faint", `\u00a0${count} on`));
  }

  /**
   * @param {Contents} contents
   * @param {number} step When it holds this.
   * @param {Mask} active The lanes to set off.
   */
  entryOf(contents, step, active) {
    const { wave, format } = this.cursor;
    if (contents.kind === "m" && contents.writes.length === 2) {
      const [bits, garbage] = [
        /** @type {Mask} */ (contents.writes.map((write) => wave.wordsOf(write)[0])),
        /** @type {Mask} */ (
          contents.writes.map((write) => wave.data.masks[wave.data.writes.garbage[write]][0])
        ),
      ];
      const live = contents.name === "exec" ? wave.live(step + 1) : EVERY_LANE;
      return entry(
        contents.name,
        this.mask((lane) => (hasLane(garbage, lane) ? "garbage" : laneState(bits, live, lane))),
      );
    }
    const texts = valueTexts(wave, contents, FORMATS[format]);
    return entry(
      contents.name,
      wave.isScalar(contents.register) ? scalarValue(texts[0]) : this.grid(contents, texts, step, active),
    );
  }

  /**
   * @param {Contents} contents
   * @param {(string | null)[]} texts
   * @param {number} step
   * @param {Mask} active
   */
  grid({ name, register }, texts, step, active) {
    const { cursor } = this;
    const live = cursor.wave.live(cursor.step);
    const shown = texts.map((text) => (text !== null && texts.length > 16 ? rounded(text) : text) ?? "?");
    const grid = this.inQuads("values", (lane) => {
      const cell = html(
        "span",
        `${laneState(active, live, lane)} ${texts[lane] === null ? "garbage" : ""}`,
        shown[lane],
      );
      cell.title = `${name} in lane ${lane}: ${texts[lane] ?? "garbage"}. Click for the step that wrote it.`;
      return clickable(cell, () => {
        const writer = cursor.wave.lastWriter(register, lane, step);
        cursor.chooseLane(lane);
        cursor.go(writer < 0 ? cursor.step : writer);
      });
    });
    this.digits = Math.max(texts.length > 16 ? 0 : this.digits, ...shown.map((text) => text.length));
    // A few lanes line up from one register to the next.
    (texts.length > 16 ? grid : this.body).style.setProperty("--digits", String(this.digits));
    return grid;
  }

  /**
   * @param {string} classes
   * @param {(lane: number) => HTMLElement} cell
   */
  inQuads(classes, cell) {
    const { wave, lane } = this.cursor;
    const cells = Array.from({ length: wave.lanes }, (_, index) => cell(index));
    cells[lane].classList.add("chosen");
    const quads = Array.from({ length: wave.lanes / 4 }, (_, quad) =>
      html("span", "", ...cells.slice(4 * quad, 4 * quad + 4)),
    );
    return html("div", classes, ...quads);
  }

  /**
   * Each quad as its 2 x 2 pixels. A helper that is switched off has a dashed outline.
   * @param {Mask} exec
   */
  quads(exec) {
    const live = this.cursor.wave.live(this.cursor.step + 1);
    return this.inQuads("quads", (lane) => {
      const state = laneState(exec, live, lane);
      const isResting =
        state === "off" &&
        !hasLane(live, lane) &&
        [0, 1, 2, 3].some((corner) => hasLane(live, (lane & ~3) + corner));
      const cell = html("span", isResting ? "resting" : state, String(lane));
      cell.title = isResting ? "a helper lane that is off" : state;
      return clickable(cell, () => this.cursor.chooseLane(lane));
    });
  }

  /**
   * @param {Contents} contents
   * @param {boolean} isFresh
   */
  summary(contents, isFresh) {
    const { wave, lane, format, pinned } = this.cursor;
    const texts = valueTexts(wave, contents, FORMATS[format], lane);
    const row = html(
      "div",
      `${isFresh ? "fresh" : ""} ${pinned.has(contents.name) ? "pinned" : ""}`,
      html("b", "", contents.name),
      scalarValue(texts[0]),
    );
    row.title = "Click to keep all its lanes in view";
    return clickable(row, () => this.cursor.togglePin(contents.name));
  }
}
