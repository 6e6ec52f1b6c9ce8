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

/**
 * The title and the facts of the recording.
 * @param {import('./profile.js').Settings} settings
 */
export function makeAbout({ title, subtitle, facts, loss }) {
  const heading = element('h1', '', title);
  heading.title = title;
  return element(
    'div',
    'about',
    heading,
    subtitle && element('p', '', subtitle),
    element('p', 'facts', facts, loss && element('strong', '', loss)),
  );
}

export class Toolbar {
  /**
   * @param {import('./profile.js').Settings} settings
   * @param {HTMLElement} about What stands beside the controls.
   */
  constructor({ legend }, about) {
    this.reset = element('button', 'reset', 'Reset zoom');
    this.mine = element('button', 'mine', 'Only my code');
    this.callers = element('button', 'callers');
    this.search = element('input', '');
    this.search.placeholder = 'Search (text or regex)';
    this.search.spellcheck = false;
    this.search.autocapitalize = 'off';
    this.search.setAttribute('aria-label', 'Search frames by text or regular expression');
    this.matched = element('output', '');
    this.notice = element('p', 'notice');

    const field = element('label', '', this.search, this.matched);
    const keys = legend.map(([label, paint]) => element('span', '', swatch(paint), label));
    this.element = element(
      'header',
      '',
      about,
      element('nav', '', this.mine, this.callers, this.reset, field),
      element('div', 'legend', ...keys),
      this.notice,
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
   * @param {string} notice
   */
  showView({ mine }, focus, notice) {
    this.reset.disabled = focus.depth === 0;
    this.mine.setAttribute('aria-pressed', String(mine));
    this.notice.textContent = notice;
  }

  /**
   * @param {boolean} isOn Whether callers are shown.
   * @param {'frame' | 'matches' | null} subject Whose callers the button would show.
   */
  showCallers(isOn, subject) {
    const { callers } = this;
    const label = subject === 'matches' ? 'Callers of the matches' : 'Callers of this frame';
    if (callers.textContent !== label) callers.textContent = label;
    callers.setAttribute('aria-pressed', String(isOn));
    callers.disabled = !isOn && !subject;
    callers.title = callers.disabled ? 'Click a frame or search first' : '';
  }

  /**
   * @param {string} text
   * @param {import('./search.js').Search | null} search Null if the text is empty or no regex.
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
