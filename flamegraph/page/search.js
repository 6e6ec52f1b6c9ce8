// Which frames the reader's text means, and which boxes carry their time.

import { shortPlace } from './profile.js';
import { sumOf, widthOf } from './view.js';

/** @typedef {import('./profile.js').Frame} Frame */

/**
 * Text that a frame has, as it is shown or as it is stored, is taken as it is: C++ names and
 * markers are full of the signs of regular expressions. Other text is a regular expression. Case
 * matters only if the text has a capital that is not part of an escape.
 * @param {Frame[]} frames
 * @param {string} text
 * @returns {boolean[] | null} By frame; null if the text is empty or makes no sense.
 */
export function framesMatching(frames, text) {
  if (!text) return null;
  const minds = /[A-Z]/.test(text.replace(/\\./g, ''));
  const has = (/** @type {string} */ name) => (minds ? name : name.toLowerCase()).includes(text);
  // A fold is no frame of the program, so only its whole name finds it.
  const literal = frames.map((frame) =>
    frame.isFold
      ? frame.text === text
      : has(frame.text) || has(`${frame.name} ${shortPlace(frame)}`));
  const isMarker = /^\[[a-z]{2}[^\]]*\]$/.test(text);
  if (isMarker || literal.includes(true)) return literal;
  try {
    const pattern = new RegExp(text, minds ? '' : 'i');
    return frames.map((frame) => !frame.isFold && pattern.test(frame.text));
  } catch {
    return null;
  }
}

export class Search {
  /**
   * @param {import('./view.js').View} view
   * @param {boolean[]} matches By frame of the profile.
   */
  constructor(view, matches) {
    this.view = view;
    this.matches = matches;
    /** By stack. The frames that the view leaves out count too. */
    this.isHit = view.stacks.map(({ path, origin }) => (origin ?? path).some((id) => matches[id]));
    /** Each sample counts once, however many of its frames match. */
    this.counts = sumOf(view.stacks.filter((_, index) => this.isHit[index]));
    /** By stack: the depths of the user's lines that call a match that is left out. */
    this.carriers = view.mine && !view.callee
      ? view.stacks.map(({ origin = [] }, index) => (this.isHit[index] ? this.callers(origin) : []))
      : null;
  }

  /** @param {number[]} origin */
  callers(origin) {
    const { keeps, profile } = this.view;
    const depths = [];
    let depth = 0;
    for (const id of origin) {
      if (keeps[id]) depth++;
      else if (this.matches[id]) depths.push(profile.settings.reversed ? depth + 1 : depth);
    }
    return depths;
  }

  /**
   * How much of a box lights up: all if it matches, else the part that matches among the frames
   * that it hides.
   * @param {import('./layout.js').Box} box
   */
  shareOf({ frame, isGroup, depth, first, end }) {
    const { view, matches, carriers } = this;
    if (matches[frame]) return 1;
    const hidesCallees = isGroup || view.frames[frame]?.isFold;
    if (!hidesCallees && !carriers) return 0;
    let width = 0;
    for (let index = first; index < end; index++) {
      if (!this.isHit[index]) continue;
      const stack = view.stacks[index];
      const isInside =
        carriers?.[index].some((each) => (isGroup ? each >= depth : each === depth)) ||
        (hidesCallees && stack.path.some((id, level) => level >= depth - 1 && matches[id]));
      if (isInside) width += widthOf(stack);
    }
    return width / (view.edges[end] - view.edges[first]);
  }
}
