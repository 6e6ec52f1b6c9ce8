// The header with its controls, and the line of hints below the graph.

import { element, percentText, swatch } from './dom.js';

const HINTS = [
  ['click', 'zoom'],
  ['← ↑ ↓ →', 'move'],
  ['Enter', 'zoom'],
  ['Esc', 'back out'],
  ['/', 'search'],
  ['m', 'only my code'],
  ['c', 'callers'],
];

export function makeHints() {
  const hints = HINTS.map(([key, action]) => element('span', '', element('kbd', '', key), action));
  return element('footer', '', ...hints);
}

export class Toolbar {
  /** @param {import('./profile.js').Settings} settings */
  constructor({ title, subtitle, facts, loss, legend }) {
    this.reset = element('button', 'reset', 'Reset zoom');
    this.mine = element('button', 'mine', 'Only my code');
    this.callers = element('button', 'callers', 'Callers of this frame');
    this.search = element('input', '');
    this.search.placeholder = 'Search (regex)';
    this.search.spellcheck = false;
    this.search.setAttribute('aria-label', 'Search frames by regular expression');
    this.matched = element('output', '');

    const heading = element('h1', '', title);
    heading.title = title;
    const field = element('label', '', this.search, this.matched);
    const keys = legend.map(([label, paint]) => element('span', '', swatch(paint), label));
    this.element = element(
      'header',
      '',
      element(
        'div',
        'about',
        heading,
        subtitle && element('p', '', subtitle),
        element('p', 'facts', facts, loss && element('strong', '', loss)),
      ),
      element('nav', '', this.mine, this.callers, this.reset, field),
      element('div', 'legend', ...keys),
    );
  }

  /** Puts the cursor into the search field. */
  ask() {
    this.search.focus();
    this.search.select();
  }

  /**
   * @param {import('./view.js').View} view
   * @param {import('./layout.js').Box} focus
   */
  showView({ mine, callee }, focus) {
    this.reset.disabled = focus.depth === 0;
    this.mine.setAttribute('aria-pressed', String(mine));
    this.callers.setAttribute('aria-pressed', String(callee >= 0));
    this.callers.disabled = callee < 0 && focus.frame < 0;
    this.callers.title = this.callers.disabled ? 'Click a frame, or point at one and press c' : '';
  }

  /**
   * @param {string} text
   * @param {import('./view.js').Search | null} search Null if the text is empty or no regex.
   */
  showSearch(text, search) {
    if (this.search.value !== text) this.search.value = text;
    this.search.setAttribute('aria-invalid', String(text !== '' && !search));
    if (!search) {
      this.matched.value = text && 'not a regex';
      return;
    }
    const { whole, changeScale } = search.view.profile.settings;
    const after = percentText(search.counts.after, whole.after);
    this.matched.value = changeScale
      ? `${percentText(search.counts.before, whole.before)} → ${after}`
      : `${after} matched`;
  }
}
