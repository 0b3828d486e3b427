// One run: its heading, its controls and its panels.

import { Cursor, remarkLook } from "./cursor.js";
import { button, choice, html, thousands } from "./dom.js";
import { Graph } from "./graph.js";
import { Listing } from "./listing.js";
import { ExecMap } from "./map.js";
import { State } from "./state.js";

/** @import {Child} from "./dom.js" */
/** @import {Remark, Run} from "./trace.js" */

/** Playing goes slowly enough to follow, unless it would then take longer than a minute. */
const SLOWEST_TICK = 450;
const FASTEST_TICK = 30;
const PLAYING_TIME = 60000;

export class Viewer {
  /**
   * @param {Run} run
   * @param {Child[]} extras More controls.
   */
  constructor(run, extras) {
    const cursor = new Cursor(run);
    this.cursor = cursor;
    this.timer = 0;
    this.map = new ExecMap(cursor);
    const [graph, state] = [new Graph(cursor), new State(cursor)];
    const listings = [
      ...(run.ir ? [new Listing(cursor, run.ir, true)] : []),
      new Listing(cursor, run.lines, false),
    ];

    this.playButton = button("Play", "Play or pause (Space)", () => this.togglePlay());
    this.stepNumber = html("input", "step-number");
    this.stepNumber.setAttribute("aria-label", "Step");
    this.stepNumber.addEventListener("change", () => {
      cursor.go(Number(this.stepNumber.value.replaceAll(",", "")) - cursor.wave.data.skipped - 1);
      this.stepNumber.blur();
    });
    this.lastStep = html("span", "faint");
    this.gaps = html("div", "finding note");
    this.waves = choice(
      "Wave (w)",
      run.waves.map((wave) => wave.data.name ?? ""),
      (index) => cursor.chooseWave(index),
    );
    const code = html("div", "code", ...listings.map((listing) => listing.element));
    const panels = html("div", "panels", code, graph.element, state.element);
    this.element = html("main", "viewer", this.header(extras), this.findings(), this.map.element, panels);

    const parts = [this, this.map, ...listings, graph, state];
    cursor.listeners.push(...parts.map((part) => () => part.draw()));
    const start = run.remarks.at(0);
    cursor.go(start?.step ?? 0, start?.wave ?? run.focus);
  }

  /** @param {Child[]} extras */
  header(extras) {
    const { cursor } = this;
    const { run } = cursor;
    const about = html("span", "faint", `${run.file} · ${run.chip} · ${run.instructions}`);
    about.title = run.file;
    const finding = button("Next finding", "Where a finding begins or shows (f)", () => cursor.goToRemark(1));
    const group = (/** @type {Child[]} */ ...children) => html("div", "group", ...children);
    return html(
      "header",
      "",
      html(
        "div",
        "title",
        html("span", `verdict ${run.verdict}`, run.verdict),
        html("h1", "", run.function),
        about,
      ),
      run.waves[0].data.name !== null && this.waves,
      group(
        button("⇤", "First step (Home)", () => cursor.go(0)),
        button("←", "Previous step (←)", () => cursor.go(cursor.step - 1)),
        this.playButton,
        button("→", "Next step (→)", () => cursor.go(cursor.step + 1)),
        button("⇥", "Last step (End)", () => cursor.go(Infinity)),
      ),
      group(this.stepNumber, this.lastStep),
      group(
        button("Next EXEC", "The next change of EXEC (e)", () => cursor.goToExecChange(1)),
        run.remarks.length > 0 && finding,
      ),
      group(...extras),
    );
  }

  findings() {
    const { run } = this.cursor;
    const link = (/** @type {Remark} */ remark) => {
      const [{ name, sign }, wave] = [remarkLook(remark), run.waves[remark.wave]];
      const place = `${sign} line ${wave.inst(remark.step).line}, step ${thousands(wave.data.skipped + remark.step + 1)}`;
      const element = button(place, remark.text, () => this.cursor.go(remark.step, remark.wave));
      element.className = name;
      return element;
    };
    const partings = run.remarks.filter((remark) => remark.finding === null);
    const findings = run.findings.map(({ kind, message }, index) => {
      const links = run.remarks.filter((remark) => remark.finding === index).map(link);
      return html("div", "finding", html("b", "", kind), message, ...links);
    });
    const notes = run.notes.map((note) => html("div", "finding note", note));
    return html(
      "div",
      "findings",
      ...findings,
      ...partings.map((it) => html("div", "finding", it.text, link(it))),
      this.gaps,
      ...notes,
    );
  }

  draw() {
    const { wave, step, waveIndex } = this.cursor;
    if (document.activeElement !== this.stepNumber) {
      this.stepNumber.value = thousands(wave.data.skipped + step + 1);
    }
    this.lastStep.textContent = `of ${thousands(wave.data.skipped + wave.length)}`;
    this.waves.selectedIndex = waveIndex;
    this.playButton.textContent = this.timer ? "Pause" : "Play";
    this.gaps.textContent = wave.data.gaps.join(". ");
    this.gaps.style.display = wave.data.gaps.length > 0 ? "" : "none";
  }

  togglePlay() {
    const { cursor } = this;
    if (this.timer) {
      clearInterval(this.timer);
      this.timer = 0;
    } else {
      const tick = Math.max(FASTEST_TICK, Math.min(SLOWEST_TICK, PLAYING_TIME / cursor.wave.length));
      const isAtEnd = () => cursor.step === cursor.wave.length - 1;
      cursor.go(isAtEnd() ? 0 : cursor.step);
      this.timer = setInterval(() => (isAtEnd() ? this.togglePlay() : cursor.go(cursor.step + 1)), tick);
    }
    cursor.changed();
  }
}
