// Lane masks as pictures, and registers as text.

import { svg } from "./dom.js";
import { hasLane } from "./trace.js";

/** @import {Contents, Mask, Wave} from "./trace.js" */

/** @type {Mask} */
export const EVERY_LANE = [0xffffffff, 0xffffffff];
export const FORMATS = ["auto", "integer", "float", "hex"];

/**
 * @param {Mask} mask
 * @param {Mask} live
 * @param {number} lane
 */
export function laneState(mask, live, lane) {
  if (!hasLane(mask, lane)) {
    return "off";
  }
  return hasLane(live, lane) ? "on" : "helper";
}

/**
 * @typedef {object} Strip
 * @property {(lane: number) => string} state The class of a lane.
 * @property {number} lanes
 * @property {number} cell The room for a lane.
 * @property {number} height
 * @property {number} [first]
 * @property {number} [chosen] A lane to underline.
 */

/**
 * @param {number} lanes
 * @param {number} cell
 */
export function stripWidth(lanes, cell) {
  return lanes * cell + Math.ceil(lanes / 4 - 1) * Math.floor(cell / 2.5);
}

/**
 * Lanes side by side in quads, the first on the left. Too narrow to be hollow, a helper is a dash.
 * @param {Strip} strip
 */
export function drawLanes({ state, lanes, cell, height, first = 0, chosen = -1 }) {
  /** @type {Record<string, string>} */
  const paths = { off: "", on: "", helper: "", garbage: "", chosen: "" };
  const width = cell >= 4 ? cell - 1 : cell;
  for (let index = 0; index < lanes; index += 1) {
    const [x, name] = [index * cell + (index >> 2) * Math.floor(cell / 2.5), state(first + index)];
    if (name === "garbage") {
      paths.garbage += `M${x} 0l${width} ${height}m0 ${-height}l${-width} ${height}`;
    } else if (name !== "helper") {
      paths[name] += `M${x} 0h${width}v${height}h${-width}z`;
    } else if (cell >= 6) {
      paths.helper += `M${x + 0.75} 0.75h${width - 1.5}v${height - 1.5}h${1.5 - width}z`;
    } else {
      paths.helper += `M${x} ${height / 2 - 0.75}h${width}m0 1.5h${-width}`;
    }
    paths.chosen += first + index === chosen ? `M${x} ${height + 1}h${width}v2h${-width}z` : "";
  }
  const drawn = Object.entries(paths).map(([name, d]) => d && svg("path", { class: name, d }));
  const size = { width: stripWidth(lanes, cell), height: height + (chosen >= 0 ? 3 : 0) };
  return svg("svg", { class: "lanes", ...size }, ...drawn);
}

/**
 * The EXEC that a step ran with.
 * @param {Wave} wave
 * @param {number} step
 * @param {number} cell
 * @param {number} height
 */
export function drawExec(wave, step, cell, height) {
  const [exec, live] = [wave.exec(step), wave.live(step)];
  return drawLanes({ state: (lane) => laneState(exec, live, lane), lanes: wave.lanes, cell, height });
}

const scratch = new DataView(new ArrayBuffer(8));

/**
 * @param {bigint} bits
 * @param {string} kind
 * @param {boolean} isWide
 */
function asFloat(bits, kind, isWide) {
  if (kind === "h") {
    const [exponent, fraction] = [Number((bits >> 10n) & 31n), Number(bits & 1023n)];
    const finite = exponent === 0 ? fraction * 2 ** -24 : (1024 + fraction) * 2 ** (exponent - 25);
    const special = fraction === 0 ? Infinity : NaN;
    return (bits & 0x8000n ? -1 : 1) * (exponent === 31 ? special : finite);
  }
  scratch.setBigUint64(0, bits, true);
  return isWide ? scratch.getFloat64(0, true) : scratch.getFloat32(0, true);
}

/**
 * With no more digits than it takes to tell the value from its neighbours.
 * @param {number} value
 * @param {boolean} isWide
 */
function floatText(value, isWide) {
  const shorter = isWide ? [] : [6, 7, 8, 9].map((digits) => Number(value.toPrecision(digits)));
  const text = Object.is(value, -0)
    ? "-0"
    : String(shorter.find((near) => Math.fround(near) === value) ?? value);
  return /^-?\d+$/.test(text) ? `${text}.0` : text;
}

/**
 * As the instruction that wrote the values means them, or else as they look.
 * @param {bigint[]} values
 * @param {string} kind
 * @param {number} width
 */
function guessFormat(values, kind, width) {
  const isSmall = (/** @type {bigint} */ bits) => Math.abs(Number(BigInt.asIntN(width, bits))) < 2 ** 24;
  const isEveryday = (/** @type {bigint} */ bits) => {
    const size = Math.abs(asFloat(bits, kind, false));
    return size === 0 || (size >= 1e-6 && size < 1e9);
  };
  if (kind === "f" || kind === "h" || (kind === "d" && width === 64)) {
    return "float";
  }
  if (kind !== "m" && values.every(isSmall)) {
    return "integer";
  }
  return width === 32 && values.every(isEveryday) ? "float" : "hex";
}

/**
 * The text of each lane's value, or of a scalar's one. Garbage has none.
 * @param {Wave} wave
 * @param {Contents} contents
 * @param {string} format
 * @param {number} [only] The one lane that is wanted.
 */
export function valueTexts(wave, { register, kind, writes }, format, only) {
  const [low, high] = writes.map((write) => wave.wordsOf(write));
  const garbage = writes.map((write) => wave.data.masks[wave.data.writes.garbage[write]]);
  const isGarbage = (/** @type {number} */ lane) =>
    garbage.some((mask) => (wave.isScalar(register) ? mask[0] !== 0 : hasLane(mask, lane)));
  const lanes = only === undefined || low.length === 1 ? [...low.keys()] : [only];
  const values = lanes.map((lane) =>
    isGarbage(lane) ? null : BigInt(low[lane]) | (BigInt(high?.[lane] ?? 0) << 32n),
  );
  const width = 32 * writes.length;
  const chosen =
    format === "auto"
      ? guessFormat(
          values.filter((bits) => bits !== null),
          kind,
          width,
        )
      : format;
  return values.map((bits) => {
    if (bits === null) {
      return null;
    }
    if (chosen === "float") {
      return floatText(asFloat(bits, kind, width === 64), width === 64);
    }
    return chosen === "integer" ? String(BigInt.asIntN(width, bits)) : `0x${bits.toString(16)}`;
  });
}
