// Replaces the picture with the interactive page, and turns input into changes of state.

import { Chart } from './chart.js';
import { element } from './dom.js';
import { pathTo } from './layout.js';
import { readProfile } from './profile.js';
import { readState, writeState } from './state.js';
import { makeHints, Toolbar } from './toolbar.js';
import { Tooltip } from './tooltip.js';
import { Search, View } from './view.js';

/** @typedef {import('./layout.js').Box} Box */

/**
 * Case matters only if the text has a capital that is not part of an escape.
 * @param {string} text
 */
function patternOf(text) {
  try {
    return text ? new RegExp(text, /[A-Z]/.test(text.replace(/\\./g, '')) ? '' : 'i') : null;
  } catch {
    return null;
  }
}

class Page {
  /** @param {import('./profile.js').Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.state = readState();
    this.view = new View(profile, false, -1);
    this.path = pathTo(this.view, []);
    this.toolbar = new Toolbar(profile.settings);
    this.chart = new Chart();
    this.tooltip = new Tooltip();

    const parts = [this.toolbar.element, this.chart.element, makeHints(), this.tooltip.element];
    this.element = element('div', 'page', ...parts);
    this.element.style.setProperty('--paper', profile.settings.background[0]);
    this.listenToControls();
    this.listenToPointer();
  }

  get focus() {
    return this.path[this.path.length - 1];
  }

  listenToControls() {
    const { reset, mine, callers, search } = this.toolbar;
    reset.onclick = () => this.go({ zoom: [] });
    mine.onclick = () => this.toggleMine();
    callers.onclick = () => this.showCallers(this.view.callee >= 0 ? null : this.focus);
    search.oninput = () => this.find(search.value);
    window.addEventListener('keydown', (event) => {
      const action = this.actionOf(event);
      if (!action) return;
      event.preventDefault();
      action();
    });
    window.addEventListener('resize', () => this.draw());
    window.addEventListener('hashchange', () => {
      this.state = readState();
      this.draw();
    });
  }

  listenToPointer() {
    const { chart, tooltip } = this;
    chart.element.onmousemove = (event) => {
      const box = chart.boxUnder(event);
      chart.deselect();
      if (box) tooltip.show(this.view, box, event);
      else tooltip.hide();
    };
    chart.element.onmouseleave = () => tooltip.hide();
    chart.element.onclick = (event) => {
      const box = chart.boxUnder(event);
      if (box) this.zoomTo(box);
    };
  }

  /** @param {KeyboardEvent} event */
  actionOf({ key, target, ctrlKey, metaKey, altKey }) {
    const { chart, toolbar } = this;
    if (ctrlKey || metaKey || altKey) return key === 'f' && !altKey && (() => toolbar.ask());
    const leaveField = () => chart.element.focus();
    /** @type {Record<string, (() => void) | null>} */
    const inField = {
      Enter: leaveField,
      Escape: () => {
        this.find('');
        leaveField();
      },
    };
    if (target === toolbar.search) return inField[key];

    const { selected } = chart;
    if (key.startsWith('Arrow')) {
      return () => this.select(selected ? chart.neighbour(selected, key) : this.firstInFocus());
    }
    const pointed = this.tooltip.box ?? this.focus;
    /** @type {typeof inField} */
    const inGraph = {
      '/': () => toolbar.ask(),
      Enter: target === chart.element ? () => this.enter(pointed) : null,
      Escape: () => this.backOut(),
      m: () => this.toggleMine(),
      c: () => this.showCallers(pointed.frame === this.view.callee ? null : pointed),
    };
    return inGraph[key];
  }

  /** @param {Box} box */
  enter(box) {
    this.zoomTo(box);
    this.select(this.firstInFocus());
  }

  firstInFocus() {
    return this.chart.rows[this.focus.depth][0];
  }

  /** @param {Box} box */
  select(box) {
    this.chart.element.focus({ preventScroll: true });
    this.tooltip.show(this.view, box, this.chart.select(box));
  }

  /** @param {Box} box */
  zoomTo({ depth, first, end }) {
    this.go({ zoom: depth === 0 ? [] : [depth, first, end] });
  }

  toggleMine() {
    this.go({ mine: !this.state.mine, zoom: [] });
  }

  /** @param {Box | null} box Null returns to the whole graph. */
  showCallers(box) {
    this.go({ callers: this.profile.frames[box?.frame ?? -1]?.text ?? '', zoom: [] });
  }

  /** Undoes the narrowest choice. */
  backOut() {
    if (this.focus.depth > 0) this.go({ zoom: [] });
    else if (this.state.search) this.find('');
    else if (this.state.callers) this.showCallers(null);
    else this.go({ mine: false });
  }

  /** @param {Partial<import('./state.js').State>} change */
  go(change) {
    const before = JSON.stringify(this.state);
    Object.assign(this.state, change);
    writeState(this.state, JSON.stringify(this.state) !== before);
    this.draw();
  }

  /** @param {string} text */
  find(text) {
    this.state.search = text;
    writeState(this.state, false);
    this.highlight();
  }

  draw() {
    const { mine, callers, zoom } = this.state;
    const callee = callers ? this.profile.frames.findIndex(({ text }) => text === callers) : -1;
    if (mine !== this.view.mine || callee !== this.view.callee) {
      this.view = new View(this.profile, mine, callee);
    }
    this.path = pathTo(this.view, zoom);
    this.tooltip.hide();
    this.toolbar.showView(this.view, this.focus);
    this.chart.draw(this.view, this.path);
    this.highlight();
  }

  highlight() {
    const pattern = patternOf(this.state.search);
    const search = pattern && new Search(this.view, pattern);
    this.toolbar.showSearch(this.state.search, search);
    this.chart.highlight(search);
  }
}

/** @param {Element} svg */
function start(svg) {
  const profile = readProfile(svg);
  if (profile.stacks.length === 0) return;
  const page = new Page(profile);
  const holder = document.createElementNS('http://www.w3.org/2000/svg', 'foreignObject');
  holder.setAttribute('width', '100%');
  holder.setAttribute('height', '100%');
  holder.append(page.element);
  svg.querySelector('.picture')?.replaceWith(holder);
  svg.classList.add('live');
  page.draw();

  // A sandboxed frame can run this before it has its size, and then gets no resize event.
  const firstWidth = page.element.clientWidth;
  new ResizeObserver((_, observer) => {
    if (page.element.clientWidth === firstWidth) return;
    observer.disconnect();
    page.draw();
  }).observe(page.element);
}

// Among other content the graph stays a picture: that page's keys and URL are its own.
const graph = document.currentScript?.parentElement;
if (graph?.matches(':root, body > :only-child')) start(graph);
