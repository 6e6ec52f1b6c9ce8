// The card that says what a box is, what it costs, and what its source line reads.

import { countText, element, percentText, swatch } from './dom.js';
import { isNoise, sumOf, widthOf } from './view.js';

/** @typedef {import('./view.js').Counts} Counts */

/** Pixels between the card and the pointer, and between the card and the window's edge. */
const CARD_GAP = 14;

/** @param {Counts} counts */
function changeText({ before, after }) {
  if (before === after) return 'unchanged';
  if (before === 0) return 'new';
  if (after === 0) return 'gone';
  return `${after > before ? '+' : '−'}${percentText(Math.abs(after - before), before)}`;
}

/**
 * @param {import('./profile.js').Settings} settings
 * @param {string} label
 * @param {Counts} counts
 */
function figureRow(settings, label, counts) {
  const { whole, countName, changeScale } = settings;
  const share = percentText(counts.after, whole.after);
  const count = `${countText(counts.after)} ${countName}`;
  const cells = changeScale
    ? [
        `${percentText(counts.before, whole.before)} → ${share}`,
        `${countText(counts.before)} → ${count}`,
        isNoise(settings, counts) ? 'within noise' : changeText(counts),
      ]
    : [share, count];
  return element('tr', '', element('th', '', label), ...cells.map((c) => element('td', '', c)));
}

/**
 * @param {import('./view.js').View} view
 * @param {import('./layout.js').Box} box
 */
function figureTable(view, box) {
  const { frames, settings } = view.profile;
  const stacks = view.stacks.slice(box.first, box.end);
  const total = sumOf(stacks);
  const table = element('table', '', figureRow(settings, 'Total', total));
  if (box.frame < 0) return table;
  if (view.callee >= 0) {
    const ofCallee = { ...settings, whole: sumOf(view.stacks) };
    table.append(figureRow(ofCallee, `Of ${frames[view.callee].name}`, total));
    return table;
  }
  table.append(figureRow(settings, 'Own', sumOf(view.endingAt(stacks, box.depth))));
  const everywhere = view.costOf(box.frame);
  if (widthOf(everywhere.total) > widthOf(total)) {
    table.append(
      figureRow(settings, 'Total, all callers', everywhere.total),
      figureRow(settings, 'Own, all callers', everywhere.own),
    );
  }
  return table;
}

/** @param {import('./profile.js').Source} source */
function sourceExcerpt([current, lines]) {
  const indents = lines.map(([, text]) => text.search(/\S/)).filter((indent) => indent >= 0);
  const indent = Math.min(...indents);
  const rows = lines.map(([number, text]) =>
    element(
      'div',
      number === current ? 'current' : '',
      element('span', 'number', String(number)),
      text.slice(indent),
    ),
  );
  return element('div', 'source', ...rows);
}

export class Tooltip {
  constructor() {
    this.element = element('div', 'tooltip');
    this.element.setAttribute('role', 'status');
    this.element.hidden = true;
    /** @type {import('./layout.js').Box | null} */
    this.box = null;
  }

  /**
   * @param {import('./view.js').View} view
   * @param {import('./layout.js').Box} box
   * @param {{clientX: number, clientY: number}} point
   */
  show(view, box, point) {
    if (box !== this.box) this.describe(view, box);
    this.box = box;
    this.element.hidden = false;

    const { offsetWidth: width, offsetHeight: height, style } = this.element;
    const page = /** @type {Element} */ (this.element.parentElement).getBoundingClientRect();
    const left = Math.min(point.clientX + CARD_GAP, page.right - width - CARD_GAP);
    const fitsBelow = point.clientY + height + 2 * CARD_GAP < page.bottom;
    const top = fitsBelow ? point.clientY + CARD_GAP : point.clientY - height - CARD_GAP;
    style.left = `${Math.max(left - page.left, 0)}px`;
    style.top = `${Math.max(top - page.top, 0)}px`;
  }

  hide() {
    this.box = null;
    this.element.hidden = true;
  }

  /**
   * @param {import('./view.js').View} view
   * @param {import('./layout.js').Box} box
   */
  describe(view, box) {
    const { frames, settings } = view.profile;
    const frame = frames[box.frame];
    const name = frame
      ? `${settings.nameType} ${frame.name}`.trim()
      : box.isGroup ? 'Narrow frames: click to see them' : 'all';
    const card = element(
      'div',
      '',
      element('h2', '', name),
      frame && element('p', 'place', frame.place),
      frame && element('p', 'kind', swatch(frame.category[1]), frame.category[0]),
      figureTable(view, box),
      frame?.source && sourceExcerpt(frame.source),
    );
    this.element.replaceChildren(card);
  }
}
