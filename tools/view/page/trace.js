// The recorded runs, as src/page/data.rs packs them, and the questions that they answer.

/**
 * @typedef {[low: number, high: number]} Mask
 * @typedef {{number: number, text: string, ir: number | null}} SourceLine
 * @typedef {{line: number, code: string, about: string, reads: string[][], reads_scc: boolean}} Inst
 * @typedef {{name: string, first: number, last: number, successors: number[]}} Block
 * @typedef {{kind: string, message: string, details: string[]}} Finding
 * @typedef {{wave: number, step: number, finding: number | null, is_cause: boolean, text: string}} Remark
 *
 * @typedef {object} WaveData
 * @property {string | null} name
 * @property {number} lanes
 * @property {number} skipped
 * @property {string[]} gaps
 * @property {Mask[]} masks
 * @property {string[]} texts
 * @property {string[]} registers
 * @property {Record<"inst" | "exec" | "live" | "depth" | "scc" | "text", number[]>} steps
 * @property {Record<"register" | "step" | "lanes" | "garbage", number[]> & {kind: string}} writes
 *
 * @typedef {object} RunData
 * @property {string} file
 * @property {string} function
 * @property {string} chip
 * @property {string} verdict
 * @property {string} instructions
 * @property {boolean} pixels
 * @property {SourceLine[]} lines
 * @property {SourceLine[] | null} ir
 * @property {Inst[]} insts
 * @property {Block[]} blocks
 * @property {Finding[]} findings
 * @property {string[]} notes
 * @property {Remark[]} remarks
 * @property {WaveData[]} waves
 * @property {number} focus
 *
 * @typedef {Omit<RunData, "waves"> & {waves: Wave[]}} Run
 *
 * @typedef {object} Contents One register, or two that hold one value.
 * @property {string} name
 * @property {string} kind
 * @property {number} register The first.
 * @property {number[]} writes
 */

/**
 * @param {Mask} mask
 * @param {number} lane
 */
export function hasLane(mask, lane) {
  return ((mask[lane >> 5] >>> (lane & 31)) & 1) === 1;
}

/**
 * How many of some numbers in order are at most `limit`.
 * @param {number[]} numbers
 * @param {number} limit
 */
export function countUpTo(numbers, limit, start = 0, end = numbers.length) {
  let [low, high] = [start, end];
  while (low < high) {
    const middle = (low + high) >> 1;
    [low, high] = numbers[middle] <= limit ? [middle + 1, high] : [low, middle];
  }
  return low - start;
}

/**
 * @template Key
 * @param {Map<Key, number[]>} lists
 * @param {Key} key
 * @param {number} item
 */
export function addTo(lists, key, item) {
  const list = lists.get(key);
  if (list) {
    list.push(item);
  } else {
    lists.set(key, [item]);
  }
}

export class Wave {
  /**
   * @param {WaveData} data
   * @param {Inst[]} insts
   * @param {Uint32Array} words Starts with this wave's.
   */
  constructor(data, insts, words) {
    this.data = data;
    this.insts = insts;
    this.words = words;
    this.lanes = data.lanes;
    this.length = data.steps.inst.length;
    /** @type {number[]} Where the words of each write start. */
    this.offsets = [];
    /** @type {number[]} Where the writes of each register start. */
    this.firstWrites = [];
    this.wordCount = 0;
    data.writes.register.forEach((register, write) => {
      this.firstWrites[register] ??= write;
      this.offsets.push(this.wordCount);
      this.wordCount += this.isScalar(register) ? 1 : data.lanes;
    });
    this.firstWrites.push(this.offsets.length);
    /** @type {Map<number, number[]>} The steps on each line. */
    this.visits = new Map();
    data.steps.inst.forEach((inst, step) => addTo(this.visits, insts[inst].line, step));
  }

  /** @param {number} register */
  isScalar(register) {
    return !/^[va]\d/.test(this.data.registers[register]);
  }

  /** @param {number} step */
  inst(step) {
    return this.insts[this.data.steps.inst[step]];
  }

  /** @param {number} step */
  exec(step) {
    return this.data.masks[this.data.steps.exec[step]];
  }

  /**
   * The lanes that are no helpers when a step starts.
   * @param {number} step
   */
  live(step) {
    return this.data.masks[this.data.steps.live[Math.min(step, this.length - 1)]];
  }

  /** @param {number} step */
  changesExec(step) {
    return step + 1 < this.length && this.data.steps.exec[step] !== this.data.steps.exec[step + 1];
  }

  /**
   * The write that a register holds when a step is done.
   * @param {number} register
   * @param {number} step
   */
  writeAt(register, step) {
    const [start, end] = [this.firstWrites[register], this.firstWrites[register + 1]];
    return start + countUpTo(this.data.writes.step, step, start, end) - 1;
  }

  /**
   * What some registers in order hold when a step is done, with the halves of 64-bit values joined.
   * @param {number[]} registers
   * @param {number} step
   */
  contents(registers, step) {
    const { kind, step: steps } = this.data.writes;
    /** @type {Contents[]} */
    const all = [];
    for (const register of registers) {
      const [write, name, last] = [this.writeAt(register, step), this.data.registers[register], all.at(-1)];
      const continues =
        last?.writes.length === 1 && last.register === register - 1 && steps[last.writes[0]] === steps[write];
      if (continues && /[MDQ]/.test(kind[write]) && last.kind === kind[write].toLowerCase()) {
        last.writes.push(write);
        last.name = last.name.endsWith("_lo")
          ? last.name.slice(0, -3)
          : last.name.replace(/\d+$/, (low) => `[${low}:${+low + 1}]`);
      } else {
        all.push({ name, kind: kind[write], register, writes: [write] });
      }
    }
    return all;
  }

  /**
   * A write's word in each lane, or its one word.
   * @param {number} write
   */
  wordsOf(write) {
    const differences = this.words.subarray(this.offsets[write], this.offsets[write + 1] ?? this.wordCount);
    let word = 0;
    return Array.from(differences, (difference) => (word = (word + difference) >>> 0));
  }

  /**
   * The last step up to `step` that wrote a lane of a register, or -1.
   * @param {number} register
   * @param {number} lane
   * @param {number} step
   */
  lastWriter(register, lane, step) {
    const { writes, masks } = this.data;
    let write = this.writeAt(register, step);
    while (writes.step[write] >= 0 && !hasLane(masks[writes.lanes[write]], lane)) {
      write -= 1;
    }
    return writes.step[write];
  }
}

/**
 * @param {string} base64
 * @returns {Promise<Run[]>}
 */
export async function unpack(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(stream).arrayBuffer();
  const jsonLength = new DataView(buffer).getUint32(0, true);
  /** @type {RunData[]} */
  const runs = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, jsonLength)));
  let words = new Uint32Array(buffer, 4 + jsonLength);
  return runs.map((run) => ({
    ...run,
    waves: run.waves.map((data) => {
      const wave = new Wave(data, run.insts, words);
      words = words.subarray(wave.wordCount);
      return wave;
    }),
  }));
}
