// The stacks as they are drawn: all of them, only the user's frames, or one function's callers.

/** @typedef {import('./profile.js').Profile} Profile */
/** @typedef {import('./profile.js').Stack} Stack */
/** @typedef {{before: number, after: number}} Counts */

/**
 * @param {Stack[]} stacks
 * @returns {Counts}
 */
export function sumOf(stacks) {
  const sum = { before: 0, after: 0 };
  for (const { before, after } of stacks) {
    sum.before += before;
    sum.after += after;
  }
  return sum;
}

/** @param {Counts} counts */
export function widthOf({ before, after }) {
  return before / 2 + after / 2;
}

/**
 * @param {Stack} first
 * @param {Stack} second
 */
function byPath({ path: a }, { path: b }) {
  const common = Math.min(a.length, b.length);
  for (let i = 0; i < common; i++) {
    if (a[i] !== b[i]) return a[i] - b[i];
  }
  return a.length - b.length;
}

/**
 * @typedef {object} Callee The frames whose callers a view shows.
 * @property {boolean[]} matches By frame.
 * @property {import('./profile.js').Frame} frame Stands for them all.
 */

/**
 * The stacks through the callee, from it back to the root. As for `hotline callers`, the innermost
 * match counts, and no match is shown as a caller.
 * @param {Profile} profile
 * @param {Callee} callee
 * @returns {Stack[]}
 */
function callersOf({ stacks, frames, settings }, { matches }) {
  return stacks
    .filter(({ path }) => path.some((id) => matches[id]))
    .map(({ path, before, after }) => {
      const outwards = settings.reversed ? path : [...path].reverse();
      const beyond = outwards.slice(outwards.findIndex((id) => matches[id]));
      const callers = beyond.filter((id) => !matches[id] && !frames[id].isFold);
      return { path: [frames.length, ...callers], origin: path, before, after };
    });
}

export class View {
  /**
   * @param {Profile} profile
   * @param {boolean} mine Whether to leave out library frames.
   * @param {Callee | null} callee
   */
  constructor(profile, mine, callee) {
    const { settings } = profile;
    this.profile = profile;
    this.mine = mine;
    this.callee = callee;
    /** What the paths refer to: the profile's frames, and then the callee's. */
    this.frames = callee ? [...profile.frames, callee.frame] : profile.frames;
    /** Whether the root is at the top. Callers stay on the side on which they always are. */
    this.hangs = settings.inverted !== (callee !== null && !settings.reversed);
    // Without its marker, a line that waited would seem to call what ran meanwhile.
    this.keeps = this.frames.map((frame) =>
      !mine || frame.mine || frame.isProcess || frame.text === '[meanwhile]' ||
      frame === callee?.frame);

    this.stacks = callee ? callersOf(profile, callee) : profile.stacks;
    if (mine) {
      this.stacks = this.stacks.map(({ path, origin, before, after }) => ({
        path: path.filter((frame) => this.keeps[frame]),
        origin: origin ?? path,
        before,
        after,
      }));
    }
    if (callee || (mine && !settings.keepsOrder)) this.stacks.sort(byPath);

    /** Where each stack starts, and where the last one ends. */
    this.edges = new Float64Array(this.stacks.length + 1);
    this.stacks.forEach((stack, index) => {
      this.edges[index + 1] = this.edges[index] + widthOf(stack);
    });
  }

  /**
   * Those of the stacks whose innermost frame is the one at `depth`.
   * @param {Stack[]} stacks
   * @param {number} depth
   */
  endingAt(stacks, depth) {
    if (this.profile.settings.reversed) return depth === 1 ? stacks : [];
    return stacks.filter(({ path }) => path.length === depth);
  }

  /**
   * What a frame costs, wherever it is, and what all lines of its function do.
   * @param {number} frame
   */
  costOf(frame) {
    const { functionText } = this.frames[frame];
    const isSibling = this.frames.map((other) => other.functionText === functionText);
    const inFunction = this.stacks.filter(({ path }) => path.some((id) => isSibling[id]));
    const through = inFunction.filter(({ path }) => path.includes(frame));
    const leaf = this.profile.settings.reversed ? 0 : -1;
    const own = through.filter(({ path }) => path.at(leaf) === frame);
    return { total: sumOf(through), own: sumOf(own), wholeFunction: sumOf(inFunction) };
  }
}

/**
 * The test of SampleLengths::is_noise() in noise.h.
 * @param {import('./profile.js').Settings} settings
 * @param {Counts} counts
 */
export function isNoise({ sampleLengths: lengths }, { before, after }) {
  if (!lengths) return false;
  const standardError = Math.sqrt(before * lengths.before + after * lengths.after);
  return Math.abs(after - before) <= 3 * standardError + (0.05 * (before + after)) / 2;
}
