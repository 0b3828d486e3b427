// Where the reader is in one run. Every panel is drawn from a run and its cursor.

import { countUpTo } from "./trace.js";

/** @import {Remark, Run} from "./trace.js" */

export class Cursor {
  /** @param {Run} run */
  constructor(run) {
    this.run = run;
    this.waveIndex = run.focus;
    /** Each wave keeps its own place. */
    this.steps = run.waves.map(() => 0);
    this.lane = 0;
    /** An index in `FORMATS`. */
    this.format = 0;
    /** @type {Set<string>} Registers that stay in view with all their lanes. */
    this.pinned = new Set();
    /** @type {number | null} The line of IR that the pointer is on, itself or through the assembly. */
    this.hoveredIr = null;
    /** @type {(() => void)[]} */
    this.listeners = [];
    this.isDirty = false;
  }

  get wave() {
    return this.run.waves[this.waveIndex];
  }

  get step() {
    return this.steps[this.waveIndex];
  }

  /** The remarks on this wave's steps. */
  get remarks() {
    return this.run.remarks.filter((remark) => remark.wave === this.waveIndex);
  }

  /** Draws once before the next frame, however many changes come until then. */
  changed() {
    if (!this.isDirty) {
      this.isDirty = true;
      requestAnimationFrame(() => {
        this.isDirty = false;
        this.listeners.forEach((listener) => listener());
      });
    }
  }

  /** @param {number} step */
  go(step, waveIndex = this.waveIndex) {
    this.waveIndex = waveIndex;
    this.steps[waveIndex] = Math.max(0, Math.min(this.wave.length - 1, Math.floor(step) || 0));
    this.chooseLane(this.lane);
  }

  /** @param {number} waveIndex */
  chooseWave(waveIndex) {
    this.go(this.steps[waveIndex], waveIndex);
  }

  /** @param {number} lane */
  chooseLane(lane) {
    this.lane = Math.max(0, Math.min(this.wave.lanes - 1, lane));
    this.changed();
  }

  /**
   * Goes to the next of some steps in order, or after the last to the first.
   * @param {number[]} steps
   */
  goToNextOf(steps) {
    if (steps.length > 0) {
      this.go(steps[countUpTo(steps, this.step) % steps.length]);
    }
  }

  /** @param {1 | -1} direction */
  goToExecChange(direction) {
    let step = this.step + direction;
    while (step > 0 && step < this.wave.length && !this.wave.changesExec(step)) {
      step += direction;
    }
    this.go(step);
  }

  /** @param {1 | -1} direction */
  goToRemark(direction) {
    const order = (
      /** @type {Pick<Remark, "wave" | "step">} */ a,
      /** @type {Pick<Remark, "wave" | "step">} */ b,
    ) => direction * (a.wave - b.wave || a.step - b.step);
    const remarks = [...this.run.remarks].sort(order);
    const next =
      remarks.find((remark) => order(remark, { wave: this.waveIndex, step: this.step }) > 0) ?? remarks.at(0);
    if (next) {
      this.go(next.step, next.wave);
    }
  }

  /** @param {string} name */
  togglePin(name) {
    if (!this.pinned.delete(name)) {
      this.pinned.add(name);
    }
    this.changed();
  }
}

/**
 * The class and the sign of a remark.
 * @param {Remark} remark
 */
export function remarkLook(remark) {
  return remark.is_cause ? { name: "cause", sign: "◇" } : { name: "shown", sign: "◆" };
}
