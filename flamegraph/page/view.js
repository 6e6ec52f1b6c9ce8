// The stacks as they are drawn: all of them, only the user's frames, or one frame's callers.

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
 * The stacks through a frame, from it back to the root. In a recursion the outermost call counts.
 * @param {Profile} profile
 * @param {number} callee
 */
function callersOf({ stacks, settings }, callee) {
  return stacks
    .filter(({ path }) => path.includes(callee))
    .map(({ path, before, after }) => ({
      path: settings.reversed
        ? path.slice(path.lastIndexOf(callee))
        : path.slice(0, path.indexOf(callee) + 1).reverse(),
      before,
      after,
    }));
}

export class View {
  /**
   * @param {Profile} profile
   * @param {boolean} mine Whether to leave out library frames.
   * @param {number} callee The frame whose callers to show, or -1.
   */
  constructor(profile, mine, callee) {
    const { frames, settings } = profile;
    this.profile = profile;
    this.mine = mine;
    this.callee = callee;
    /** Whether the root is at the top. Callers stay on the side on which they always are. */
    this.hangs = settings.inverted !== (callee >= 0 && !settings.reversed);

    this.stacks = callee >= 0 ? callersOf(profile, callee) : profile.stacks;
    if (mine) {
      // Without its marker, a line that waited would seem to call what ran meanwhile.
      const stays = frames.map((frame, index) =>
        frame.mine || frame.isProcess || frame.text === '[meanwhile]' || index === callee);
      this.stacks = this.stacks.map(({ path, before, after }) => ({
        path: path.filter((frame) => stays[frame]),
        before,
        after,
      }));
    }
    if (callee >= 0 || (mine && !settings.keepsOrder)) this.stacks.sort(byPath);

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
   * What a frame costs, wherever it is.
   * @param {number} frame
   */
  costOf(frame) {
    const through = this.stacks.filter(({ path }) => path.includes(frame));
    const leaf = this.profile.settings.reversed ? 0 : -1;
    const own = through.filter(({ path }) => path.at(leaf) === frame);
    return { total: sumOf(through), own: sumOf(own) };
  }
}

export class Search {
  /**
   * @param {View} view
   * @param {RegExp} pattern
   */
  constructor(view, pattern) {
    this.view = view;
    this.matches = view.profile.frames.map(({ text }) => pattern.test(text));
    /** Each sample counts once, however many of its frames match. */
    this.counts = sumOf(view.stacks.filter(({ path }) => path.some((id) => this.matches[id])));
  }

  /**
   * A group of narrow boxes matches if any frame in it or beyond it does.
   * @param {import('./layout.js').Box} box
   */
  finds({ frame, isGroup, depth, first, end }) {
    if (!isGroup) return this.matches[frame] ?? false;
    return this.view.stacks
      .slice(first, end)
      .some(({ path }) => path.some((id, index) => index >= depth - 1 && this.matches[id]));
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
