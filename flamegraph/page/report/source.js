// The user's files, with each line's shares in the margin.

import { button, element } from '../dom.js';
import { shareText } from './activities.js';
import { hottestText, keyOf } from './lines.js';

/** @typedef {import('../profile.js').Frame} Frame */

/** As for `hotline annotate`: lighter lines are shown only as neighbours. */
const LEAST_LINE_SHARE = 0.005;
const NEIGHBOUR_LINES = 2;

export class Listing {
  /**
   * @param {import('./lines.js').Lines} lines
   * @param {import('./verdict.js').Links} links
   */
  constructor(lines, links) {
    this.lines = lines;
    this.links = links;
    this.element = element('div', 'files');
    /** @type {Map<string, Map<number, Frame>>} A frame for each sampled line of each file. */
    this.files = new Map();
    for (const frame of lines.recording.profile.frames) {
      if (!frame.mine || !frame.line) continue;
      const ofFile = this.files.get(frame.file) ?? new Map();
      this.files.set(frame.file, ofFile.set(frame.line, frame));
    }
  }

  /**
   * @param {number} whole
   * @param {import('./lines.js').LineCosts} costs
   * @param {string} marked The key of a line that is shown however light it is.
   */
  show(whole, costs, marked) {
    /** @type {Map<string, string>} */
    const notes = new Map();
    for (const line of costs.heaviest) {
      if (line.weight < LEAST_LINE_SHARE * whole) break;
      if (!notes.has(keyOf(line.frame))) notes.set(keyOf(line.frame), hottestText(line, whole));
    }
    const costOf = (/** @type {Frame | undefined} */ frame) => {
      const number = this.lines.numbers.get(frame ? keyOf(frame) : '') ?? -1;
      return { own: costs.own[number] ?? 0, total: costs.total[number] ?? 0 };
    };

    const tables = [...this.files].flatMap(([file, frames]) => {
      const heavy = [...frames.values()].filter((frame) =>
        keyOf(frame) === marked || costOf(frame).total >= (LEAST_LINE_SHARE * whole || Infinity));
      if (heavy.length === 0) return [];
      const rows = this.numbersAround(file, heavy).flatMap((number, index, all) => {
        const frame = frames.get(number);
        const key = `${file}:${number}`;
        const row = this.row(file, number, frame, costOf(frame), whole, notes.get(key) ?? '');
        row.classList.toggle('marked', key === marked);
        row.classList.toggle('after-gap', index > 0 && all[index - 1] < number - 1);
        return row;
      });
      const weight = costs.heaviest.reduce((s, l) => s + (l.frame.file === file ? l.weight : 0), 0);
      return [{ weight, element: this.table(file, rows) }];
    });
    const none = this.files.size > 0
      ? 'None of your lines has much time here.'
      : 'No frame of yours has a line. Compile with -g, or name your code with --my-code.';
    const shown = tables.sort((a, b) => b.weight - a.weight).map((table) => table.element);
    this.element.replaceChildren(...(shown.length > 0 ? shown : [element('p', 'none', none)]));
  }

  /**
   * The heavy lines and their recorded neighbours, in order.
   * @param {string} file
   * @param {Frame[]} heavy
   */
  numbersAround(file, heavy) {
    const text = this.lines.sources.get(file);
    const numbers = new Set(heavy.map(({ line }) => line));
    for (const { line } of heavy) {
      for (let near = line - NEIGHBOUR_LINES; near <= line + NEIGHBOUR_LINES; near++) {
        if (text?.has(near)) numbers.add(near);
      }
    }
    // An empty line is worth its room only between two others.
    const isBetween = (/** @type {number} */ n) => numbers.has(n - 1) && numbers.has(n + 1);
    return [...numbers].filter((n) => text?.get(n) !== '' || isBetween(n)).sort((a, b) => a - b);
  }

  /**
   * @param {string} file
   * @param {HTMLElement[]} rows
   */
  table(file, rows) {
    const heads = ['Own', 'Total', '', 'Line', ''].map((text) => element('th', '', text));
    heads[0].title = 'Time in this line itself';
    heads[1].title = 'Time in this line and in all that it calls';
    const isRecorded = this.lines.sources.has(file);
    return element(
      'div',
      'file',
      element('h3', '', file, !isRecorded && element('small', '', 'source not recorded')),
      element('div', 'scroller', element('table', '', element('tr', '', ...heads), ...rows)),
    );
  }

  /**
   * @param {string} file
   * @param {number} number
   * @param {Frame | undefined} frame
   * @param {{own: number, total: number}} cost
   * @param {number} whole
   * @param {string} note
   */
  row(file, number, frame, { own, total }, whole, note) {
    const code = this.lines.sources.get(file)?.get(number) ?? `(in ${frame?.name})`;
    const showStacks = () => this.links.showStacks({ activity: '', focus: `${file}:${number}` });
    const link = total > 0 && button('link', showStacks, String(number));
    if (link) link.title = 'Show the stacks through this line';
    const remark = note && element('div', 'note', `└ ${note}`);
    if (remark) remark.style.marginLeft = `${Math.max(code.search(/\S/), 0)}ch`;
    const shares = [own, total].map((part) =>
      element('td', '', part > 0 && shareText(part, whole)));
    const bar = element('td', 'heat');
    bar.style.setProperty('--own', `${(100 * own) / (whole || 1)}%`);
    bar.style.setProperty('--total', `${(100 * total) / (whole || 1)}%`);
    const cells = [element('td', '', link || String(number)), element('td', 'code', code, remark)];
    return element('tr', total > 0 ? 'sampled' : '', ...shares, bar, ...cells);
  }
}
