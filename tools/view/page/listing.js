// The assembly and the IR. Only the rows in view exist, so a listing may be of any length.

import { remarkLook } from "./cursor.js";
import { html, panel, reveal } from "./dom.js";
import { drawExec, stripWidth } from "./lanes.js";
import { addTo, countUpTo } from "./trace.js";

/** @import {Cursor} from "./cursor.js" */
/** @import {SourceLine} from "./trace.js" */

const ROW_HEIGHT = 20;

/**
 * A line with its label, its mnemonic, EXEC and its comment set off.
 * @param {string} text
 */
export function highlighted(text) {
  const [, code, comment] = /^(.*?)((?:;|\/\/).*)?$/s.exec(text) ?? ["", text];
  const [, label, mnemonic, rest] = /^(\s*[\w.$]+:)?(\s*[a-z]\w*(?!\S))?(.*)$/s.exec(code) ?? [
    "",
    "",
    "",
    code,
  ];
  const operands = rest
    .split(/\b(exec(?:_lo|_hi)?)\b/)
    .map((part, index) => (index % 2 ? html("span", "exec", part) : part));
  const span = (/** @type {string} */ name, /** @type {string | undefined} */ part) =>
    part && html("span", name, part);
  return html(
    "span",
    "text",
    span("label", label),
    span("mnemonic", mnemonic),
    ...operands,
    span("comment", comment),
  );
}

export class Listing {
  /**
   * @param {Cursor} cursor
   * @param {SourceLine[]} lines
   * @param {boolean} isIr
   */
  constructor(cursor, lines, isIr) {
    this.cursor = cursor;
    this.lines = lines;
    this.isIr = isIr;
    this.numbers = lines.map((line) => line.number);
    /** @type {Map<number, number[]>} The lines of assembly that each of these stands for. */
    this.assembly = new Map();
    for (const line of cursor.run.lines) {
      addTo(this.assembly, isIr ? (line.ir ?? 0) : line.number, line.number);
    }
    this.irOf = new Map(cursor.run.lines.map((line) => [line.number, line.ir]));
    this.codeLines = new Set(cursor.run.insts.map((inst) => inst.line));
    /** @type {number | null} */
    this.followed = null;
    this.rows = html("div", "rows");
    this.rows.style.height = `${lines.length * ROW_HEIGHT + 8}px`;
    this.scroller = html("div", "scroll", this.rows);
    const note = !isIr && html("span", "", "with the EXEC that each line last ran with");
    this.element = panel(isIr ? "ir" : "assembly", isIr ? "LLVM IR" : "Assembly", [note], this.scroller);
    this.scroller.addEventListener("scroll", () => this.drawRows());
    // Rows are replaced as the pointer moves, so only their container listens.
    this.rows.addEventListener("pointermove", (event) => this.hover(this.lineAt(event)));
    this.rows.addEventListener("pointerleave", () => this.hover(undefined));
    this.rows.addEventListener("click", (event) => this.visit(this.lineAt(event)));
    new ResizeObserver(() => this.drawRows()).observe(this.scroller);
  }

  /**
   * @param {MouseEvent} event
   * @returns {SourceLine | undefined}
   */
  lineAt(event) {
    return this.lines[Math.floor((event.clientY - this.rows.getBoundingClientRect().top) / ROW_HEIGHT)];
  }

  /** @param {SourceLine} line */
  irLine(line) {
    return this.isIr ? line.number : line.ir;
  }

  /** @param {SourceLine | undefined} line */
  hover(line) {
    const hovered = line ? this.irLine(line) : null;
    if (hovered !== this.cursor.hoveredIr) {
      this.cursor.hoveredIr = hovered;
      this.cursor.changed();
    }
  }

  /** @param {SourceLine | undefined} line */
  visit(line) {
    if (line && getSelection()?.isCollapsed !== false) {
      const steps = (this.assembly.get(line.number) ?? []).flatMap(
        (number) => this.cursor.wave.visits.get(number) ?? [],
      );
      this.cursor.goToNextOf(steps.sort((a, b) => a - b));
    }
  }

  /** The first of these lines that belongs to the one pointed at in the other listing. */
  counterpart() {
    const { hoveredIr } = this.cursor;
    const isElsewhere = hoveredIr !== null && !this.rows.matches(":hover");
    return isElsewhere ? this.lines.find((line) => this.irLine(line) === hoveredIr)?.number : undefined;
  }

  draw() {
    const { line } = this.cursor.wave.inst(this.cursor.step);
    const number = this.counterpart() ?? (this.isIr ? this.irOf.get(line) : line);
    if (number && number !== this.followed) {
      const top = (countUpTo(this.numbers, number) - 1) * ROW_HEIGHT;
      this.followed = number;
      reveal(this.scroller, top, top + ROW_HEIGHT);
    }
    this.drawRows();
  }

  drawRows() {
    const first = Math.floor(this.scroller.scrollTop / ROW_HEIGHT);
    const shown = this.lines.slice(first, first + Math.ceil(this.scroller.clientHeight / ROW_HEIGHT) + 1);
    this.rows.replaceChildren(...shown.map((line, index) => this.row(line, first + index)));
  }

  /**
   * @param {SourceLine} line
   * @param {number} index
   */
  row(line, index) {
    const { wave, step, hoveredIr, remarks } = this.cursor;
    const [assembly, current] = [this.assembly.get(line.number) ?? [], wave.inst(step).line];
    const remark = remarks.filter((it) => assembly.includes(wave.inst(it.step).line)).at(-1);
    const look = remark && remarkLook(remark);
    const sign = html("span", `sign ${look?.name ?? ""}`, look?.sign);
    sign.title = remark?.text ?? "";
    const text = highlighted(line.text);
    const row = html(
      "div",
      "row",
      html("span", "number", String(line.number)),
      !this.isIr && this.gutter(line),
      sign,
      text,
    );
    const runs = assembly.some((number) => wave.visits.has(number));
    row.style.top = `${index * ROW_HEIGHT}px`;
    row.classList.toggle("current", assembly.includes(current));
    row.classList.toggle(
      "linked",
      this.irLine(line) !== null && this.irLine(line) === (hoveredIr ?? this.irOf.get(current)),
    );
    row.classList.toggle("runs", runs);
    row.classList.toggle("unreached", !runs && assembly.some((number) => this.codeLines.has(number)));
    return row;
  }

  /** @param {SourceLine} line */
  gutter(line) {
    const { wave, step } = this.cursor;
    const visits = wave.visits.get(line.number) ?? [];
    const [count, cell] = [countUpTo(visits, step), Math.max(2, Math.min(8, Math.floor(96 / wave.lanes)))];
    const gutter = html("span", "gutter", count > 0 && drawExec(wave, visits[count - 1], cell, 11));
    gutter.style.width = `${stripWidth(wave.lanes, cell)}px`;
    gutter.title = visits.length > 0 ? `executed ${count} of ${visits.length} times` : "";
    return gutter;
  }
}
