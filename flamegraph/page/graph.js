// The interactive flame graph: it turns input into changes of state, and draws the state.

import { Chart } from './chart.js';
import { element, onNewWidth } from './dom.js';
import { pathTo } from './layout.js';
import { framesMatching, Search } from './search.js';
import { makeHints, Toolbar } from './toolbar.js';
import { Tooltip } from './tooltip.js';
import { View } from './view.js';
import { boxNamed, nameOfBox } from './zoom.js';

/** @typedef {import('./layout.js').Box} Box */
/** @typedef {import('./profile.js').Profile} Profile */

/**
 * @param {Profile} profile
 * @param {import('./state.js').State} state
 * @returns {import('./view.js').Callee | null}
 */
function calleeOf({ frames, settings }, { callers, calling }) {
  // An older link names one line of the function.
  const named = frames.find(({ text, functionText }) => [text, functionText].includes(callers));
  const matches = named
    ? frames.map(({ functionText }) => functionText === named.functionText)
    : framesMatching(frames, calling);
  const first = frames[matches?.indexOf(true) ?? -1];
  if (!matches || !first) return null;
  const { functionText: text, file } = first;
  const frame = { ...first, text, place: file, line: 0, source: null, isFold: false };
  if (named) return { matches, frame };
  const [, paint] = settings.categories[settings.categories.length - 1];
  const search = { text: calling, name: calling, place: '', paint };
  return { matches, frame: { ...frame, ...search, category: ['The frames that match', paint] } };
}

export class FlameGraph {
  /**
   * @param {Profile} profile
   * @param {import('./state.js').Store} store
   * @param {HTMLElement} about What stands beside the controls.
   * @param {boolean} isAlone Otherwise it leaves the arrow keys and Ctrl-F to the page around it.
   */
  constructor(profile, store, about, isAlone) {
    this.store = store;
    this.isAlone = isAlone;
    this.view = new View(profile, false, null);
    this.path = pathTo(this.view, []);
    /** The parts of the state that the view and the boxes were made from. */
    this.drawn = { view: '', zoom: '' };
    /** @type {string[]} The zooms that led to the present one. */
    this.trail = [];
    this.toolbar = new Toolbar(profile.settings, about);
    this.chart = new Chart();
    this.tooltip = new Tooltip();

    const parts = [this.toolbar.element, this.chart.element, makeHints(), this.tooltip.element];
    this.element = element('div', 'page', ...parts);
    this.listenToControls();
    this.listenToPointer();
  }

  get focus() {
    return this.path[this.path.length - 1];
  }

  /** Call once the element is in the document, and update() has drawn it. */
  followWidth() {
    onNewWidth(this.element, () => {
      this.drawBoxes();
      this.highlight();
    });
  }

  listenToControls() {
    const { reset, mine, callers, search } = this.toolbar;
    reset.onclick = () => this.store.go({ zoom: '' });
    mine.onclick = () => this.toggleMine();
    callers.onclick = () => this.toggleCallers();
    search.oninput = () => this.store.go({ search: search.value }, true);
    search.onblur = () => (this.store.isTyping = false);
    window.addEventListener('keydown', (event) => {
      const action = this.actionOf(event);
      if (!action) return;
      event.preventDefault();
      action();
    });
  }

  listenToPointer() {
    const { chart, tooltip } = this;
    let isTouch = false;
    window.addEventListener('pointerdown', (event) => {
      isTouch = event.pointerType === 'touch';
      if (isTouch) tooltip.hide();
    });
    chart.element.onpointermove = (event) => {
      if (event.pointerType === 'touch') return;
      const box = chart.boxUnder(event);
      chart.deselect();
      if (box) tooltip.show(this.view, box, event);
      else tooltip.hide();
    };
    chart.element.onpointerleave = (event) => event.pointerType !== 'touch' && tooltip.hide();
    chart.element.onclick = (event) => {
      const box = chart.boxUnder(event);
      if (!box) return;
      const href = this.view.frames[box.frame]?.href;
      if (href && (event.ctrlKey || event.metaKey)) window.open(href, '_blank', 'noopener');
      // A finger cannot point, so its first tap shows the figures.
      else if (isTouch && box !== chart.selected) this.select(box, true);
      else this.zoomTo(box);
    };
  }

  /** @param {KeyboardEvent} event */
  actionOf({ key, target, ctrlKey, metaKey, altKey }) {
    const { chart, toolbar, isAlone } = this;
    if (ctrlKey || metaKey || altKey) {
      return isAlone && key === 'f' && !altKey && (() => toolbar.ask());
    }
    const leaveField = () => chart.element.focus({ preventScroll: true });
    /** @type {Record<string, (() => void) | null>} */
    const inField = {
      Enter: leaveField,
      Escape: () => {
        this.store.go({ search: '' }, true);
        leaveField();
      },
    };
    if (target === toolbar.search) return inField[key];
    if (target instanceof HTMLInputElement) return null;

    const { selected } = chart;
    if (key.startsWith('Arrow') && (isAlone || target === chart.element)) {
      return () => this.select(selected ? chart.neighbour(selected, key) : this.firstInFocus());
    }
    const pointed = this.tooltip.box;
    /** @type {typeof inField} */
    const inGraph = {
      '/': () => toolbar.ask(),
      Enter: target === chart.element ? () => this.enter(pointed ?? this.focus) : null,
      Escape: () => this.backOut(),
      m: () => this.toggleMine(),
      c: () => (pointed ? this.showCallers(pointed) : this.toggleCallers()),
    };
    return inGraph[key];
  }

  /** @param {Box} box */
  enter(box) {
    this.zoomTo(box);
    this.select(this.firstInFocus());
  }

  firstInFocus() {
    return this.chart.rows[this.focus.depth]?.[0];
  }

  /** @param {Box | undefined} box */
  select(box, isTouch = false) {
    if (!box) return;
    this.chart.element.focus({ preventScroll: true });
    this.tooltip.show(this.view, box, this.chart.select(box), isTouch);
    this.toolbar.showCallers(!!this.view.callee, this.callersSubject());
  }

  /** @param {Box} box */
  zoomTo(box) {
    this.trail.push(this.store.state.zoom);
    this.store.go({ zoom: nameOfBox(this.view, box) });
  }

  toggleMine() {
    this.store.go({ mine: this.store.state.mine ? '' : '1', zoom: '' });
  }

  callersSubject() {
    if (this.store.state.search && !this.view.callee) return 'matches';
    return (this.chart.selected ?? this.focus).frame >= 0 ? 'frame' : null;
  }

  toggleCallers() {
    if (this.view.callee) this.showCallers(null);
    else if (this.callersSubject() === 'matches') {
      this.store.go({ calling: this.store.state.search, callers: '', search: '', zoom: '' });
    } else this.showCallers(this.chart.selected ?? this.focus);
  }

  /** @param {Box | null} box Null, or the callee itself, returns to the whole graph. */
  showCallers(box) {
    const callers = this.view.profile.frames[box?.frame ?? -1]?.functionText ?? '';
    this.store.go({ callers, calling: '', zoom: '' });
  }

  /** Undoes the narrowest choice. */
  backOut() {
    const { store } = this;
    const { zoom, search, callers, calling, mine, activity, focus } = store.state;
    if (zoom) store.go({ zoom: this.widerZoom() });
    else if (search) store.go({ search: '' });
    else if (callers || calling) this.showCallers(null);
    else if (mine) store.go({ mine: '' });
    else if (activity || focus) store.go({ activity: '', focus: '' });
    else store.go({ from: '', to: '' });
  }

  /** The last zoom that held the present one. */
  widerZoom() {
    const { depth, first, end } = this.focus;
    for (let name; (name = this.trail.pop()); ) {
      const [itsDepth, itsFirst, itsEnd] = boxNamed(this.view, name);
      const holds = itsDepth <= depth && itsFirst <= first && itsEnd >= end;
      if (holds && name !== this.store.state.zoom) return name;
    }
    return '';
  }

  /** @param {Profile} profile The stacks to draw, which the report page changes. */
  update(profile) {
    const { state } = this.store;
    const view = JSON.stringify([state.mine, state.callers, state.calling]);
    const isNewView = view !== this.drawn.view || profile !== this.view.profile;
    if (isNewView) this.view = new View(profile, state.mine === '1', calleeOf(profile, state));
    if (isNewView || state.zoom !== this.drawn.zoom) {
      this.path = pathTo(this.view, boxNamed(this.view, state.zoom));
      this.drawBoxes();
    }
    this.drawn = { view, zoom: state.zoom };
    this.highlight();
  }

  notice() {
    const { zoom, callers, calling } = this.store.state;
    if (this.view.stacks.length === 0) return 'No samples are left to draw.';
    if ((callers || calling) && !this.view.callee) return `No frame is “${callers || calling}”.`;
    const isLost = zoom && this.focus.depth === 0;
    return isLost ? 'The frame that was zoomed into is not here, so this is the whole graph.' : '';
  }

  drawBoxes() {
    this.tooltip.hide();
    this.toolbar.showView(this.view, this.focus, this.notice());
    this.chart.draw(this.view, this.path);
  }

  highlight() {
    const text = this.store.state.search;
    const matches = framesMatching(this.view.profile.frames, text);
    const search = matches && new Search(this.view, matches);
    this.toolbar.showSearch(text, search);
    this.toolbar.showCallers(!!this.view.callee, this.callersSubject());
    this.chart.highlight(search);
  }
}
