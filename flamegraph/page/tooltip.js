// The card that says what a box is, what it costs, and what its source line reads.

import { countedText, countText, element, percentText, showCard, swatch } from './dom.js';
import { isNoise, sumOf, widthOf } from './view.js';

/** @typedef {import('./view.js').Counts} Counts */

/** @param {Counts} counts */
function changeText({ before, after }) {
  // Scaling one run to the other leaves rounding errors.
  if (Math.abs(after - before) <= 1e-9 * before) return 'unchanged';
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
  const { whole, countName, changeScale, countScale = 1 } = settings;
  const share = percentText(counts.after, whole.after);
  const count = countedText(counts.after * countScale, countName);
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
  const { settings } = view.profile;
  const stacks = view.stacks.slice(box.first, box.end);
  const total = sumOf(stacks);
  const table = element('table', '', figureRow(settings, 'Total', total));
  if (box.frame < 0) return table;
  if (view.callee) {
    const ofCallee = { ...settings, whole: sumOf(view.stacks) };
    table.append(figureRow(ofCallee, `Of ${view.callee.frame.name}`, total));
    return table;
  }
  if (!view.frames[box.frame].isFold) {
    table.append(figureRow(settings, 'Own', sumOf(view.endingAt(stacks, box.depth))));
  }
  const everywhere = view.costOf(box.frame);
  if (widthOf(everywhere.total) > widthOf(total)) {
    table.append(
      figureRow(settings, 'Total, all callers', everywhere.total),
      figureRow(settings, 'Own, all callers', everywhere.own),
    );
  }
  if (widthOf(everywhere.wholeFunction) > widthOf(everywhere.total)) {
    table.append(figureRow(settings, 'Total, whole function', everywhere.wholeFunction));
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

/**
 * @param {import('./profile.js').Frame | undefined} frame
 * @param {boolean} isTouch
 */
function hintText(frame, isTouch) {
  if (frame?.isFold) return `${isTouch ? 'Tap again' : 'Click'} to see the frames inside`;
  if (isTouch) return 'Tap again to zoom';
  return frame?.href ? `Ctrl-click opens ${frame.href}` : '';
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
  show(view, box, point, isTouch = false) {
    if (box !== this.box) this.describe(view, box, isTouch);
    this.box = box;
    showCard(this.element, point);
  }

  hide() {
    this.box = null;
    this.element.hidden = true;
  }

  /**
   * @param {import('./view.js').View} view
   * @param {import('./layout.js').Box} box
   * @param {boolean} isTouch
   */
  describe(view, box, isTouch) {
    const frame = view.frames[box.frame];
    const name = frame
      ? `${view.profile.settings.nameType} ${frame.name}`.trim()
      : box.isGroup ? 'Narrow frames: zoom to see them' : 'all';
    const isCode = frame && !frame.isFold;
    const card = element(
      'div',
      '',
      element('h2', '', name),
      isCode && element('p', 'place', frame.place),
      isCode && element('p', 'kind', swatch(frame.category[1]), frame.category[0]),
      frame && element('p', '', frame.title),
      figureTable(view, box),
      element('p', 'hint', hintText(frame, isTouch)),
      frame?.source && sourceExcerpt(frame.source),
    );
    this.element.replaceChildren(card);
  }
}
