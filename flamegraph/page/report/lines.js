// What the user's lines cost in a cut.

import { shareText } from './activities.js';

/** @typedef {import('../profile.js').Frame} Frame */

/**
 * @typedef {object} OwnLine A frame of the user's, with the samples in which it is their innermost.
 * @property {Frame} frame
 * @property {number} weight
 * @property {Float64Array} mix By activity.
 * @property {Map<Frame, number>} ends The library frames and folds in which those samples end.
 */

/**
 * Names a line in the URL. The functions that share a line of a file share it.
 * @param {Frame} frame
 */
export function keyOf(frame) {
  return frame.line ? frame.place : frame.text;
}

/**
 * Where most of a line's library time goes, if that is worth saying.
 * @param {OwnLine} line
 * @param {number} whole
 */
export function hottestText({ ends, weight }, whole) {
  /** @type {Map<string, number>} */
  const byFunction = new Map();
  for (const [{ name, file }, part] of ends) {
    const shortFile = file.slice(file.lastIndexOf('/') + 1).replace(/\.cpython-.*/, '');
    const text = file ? `${name} (${shortFile})` : name;
    byFunction.set(text, (byFunction.get(text) ?? 0) + part);
  }
  const [text, most] = [...byFunction].reduce((a, b) => (b[1] > a[1] ? b : a), ['', 0]);
  return most >= Math.max(weight / 5, whole / 200) ? `${shareText(most, whole)} in ${text}` : '';
}

export class Lines {
  /** @param {import('./recording.js').Recording} recording */
  constructor(recording) {
    const { frames, stacks } = recording.profile;
    this.recording = recording;
    /** The recorded text, by file and line. */
    this.sources = new Map(recording.facts.sources.map(([file, text]) => [file, new Map(text)]));
    /** @type {Map<string, number>} Numbers the keys. */
    this.numbers = new Map();
    const numberOf = frames.map((frame) => {
      if (!frame.mine) return -1;
      if (!this.numbers.has(keyOf(frame))) this.numbers.set(keyOf(frame), this.numbers.size);
      return this.numbers.get(keyOf(frame)) ?? -1;
    });
    this.stacks = stacks.map(({ path }) => {
      const own = path.filter((id) => numberOf[id] >= 0);
      const innermost = own.at(-1) ?? -1;
      const callees = path.slice(path.lastIndexOf(innermost) + 1);
      return {
        /** Each once, however deep a recursion. */
        through: [...new Set(own.map((id) => numberOf[id]))],
        innermost: frames[innermost],
        number: numberOf[innermost],
        end: frames[callees.find((id) => frames[id].isFold) ?? callees.at(-1) ?? -1],
      };
    });
  }

  /** @param {Frame} frame */
  codeOf({ file, line }) {
    return this.sources.get(file)?.get(line)?.trim() ?? '';
  }

  /**
   * @param {number} stack
   * @param {string} key
   */
  passes(stack, key) {
    return this.stacks[stack].through.includes(this.numbers.get(key) ?? -1);
  }

  /**
   * `heaviest` is as own_lines_of() gives it. `own` and `total` are by the numbers of keys, and as
   * in `hotline annotate`.
   * @param {import('./recording.js').Cut} cut
   */
  costsIn({ weights }) {
    const { activity, facts } = this.recording;
    const own = new Float64Array(this.numbers.size);
    const total = new Float64Array(this.numbers.size);
    /** @type {Map<Frame, OwnLine>} */
    const byFrame = new Map();
    weights.forEach((weight, stack) => {
      const { through, innermost: frame, number, end } = this.stacks[stack];
      if (weight === 0 || !frame) return;
      for (const each of through) total[each] += weight;
      let line = byFrame.get(frame);
      if (!line) {
        const mix = new Float64Array(facts.activityNames.length);
        byFrame.set(frame, (line = { frame, weight: 0, mix, ends: new Map() }));
      }
      line.weight += weight;
      line.mix[activity[stack]] += weight;
      if (end) line.ends.set(end, (line.ends.get(end) ?? 0) + weight);
      else own[number] += weight;
    });
    return { own, total, heaviest: [...byFrame.values()].sort((a, b) => b.weight - a.weight) };
  }
}

/** @typedef {ReturnType<Lines['costsIn']>} LineCosts */
