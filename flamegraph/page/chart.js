// Draws the boxes, and knows which one the reader points at.

import { element } from './dom.js';
import { layOut } from './layout.js';
import { shortPlace } from './profile.js';
import { isNoise, sumOf } from './view.js';

/** @typedef {import('./layout.js').Box} Box */
/** @typedef {import('./view.js').View} View */

/** In pixels. What is narrower joins a group. */
const MIN_BOX_WIDTH = 2;
/** A box that has no room for this many letters gets no label. */
const MIN_LABEL_LETTERS = 3.6;
/** With more, only the rows in view are painted, which leaves gaps in a screenshot of the page. */
const MANY_BOXES = 1000;
/** In pixels: what a finger can hit. */
const TOUCH_ROW_HEIGHT = 30;

/**
 * @param {View} view
 * @param {Box} box
 */
function paintOf(view, box) {
  const { changeScale, categories } = view.profile.settings;
  if (changeScale) {
    const { before, after } = sumOf(view.stacks.slice(box.first, box.end));
    const isChance = isNoise(view.profile.settings, { before, after });
    const place = isChance ? 0.5 : after / (before + after);
    return changeScale[Math.round(place * (changeScale.length - 1))];
  }
  return view.frames[box.frame]?.paint ?? categories[categories.length - 1][1];
}

/**
 * @param {View} view
 * @param {Box} box
 */
function labelOf(view, box) {
  const frame = view.frames[box.frame];
  if (!frame) return box.isGroup ? [] : [view.callee ? 'callers of' : 'all'];
  const place = shortPlace(frame);
  return place ? [frame.name, ' ', element('span', '', place)] : [frame.name];
}

export class Chart {
  constructor() {
    this.sheet = element('div', 'sheet');
    this.element = element('div', 'chart', this.sheet);
    this.element.setAttribute('role', 'application');
    this.element.tabIndex = 0;
    this.element.setAttribute('aria-label', 'Flame graph; the arrow keys move between frames');
    /** @type {Box[][]} */
    this.rows = [];
    /** @type {Map<Box, HTMLElement>} */
    this.cells = new Map();
    /** @type {WeakMap<Element, Box>} */
    this.boxes = new WeakMap();
    /** @type {Box | null} */
    this.selected = null;
    /** @type {View | null} */
    this.view = null;
    this.height = 0;
    new ResizeObserver(() => this.keepBottomRow()).observe(this.element);
  }

  /** When the window gets lower, a browser keeps the top row, and would hide the graph's root. */
  keepBottomRow() {
    const lost = this.height - this.element.clientHeight;
    this.height = this.element.clientHeight;
    if (lost > 0 && !this.view?.hangs) this.element.scrollTop += lost;
  }

  /**
   * @param {View} view
   * @param {Box[]} path From the root to the box that fills the width.
   */
  draw(view, path) {
    const { settings } = view.profile;
    const isTouch = matchMedia('(pointer: coarse)').matches;
    const rowHeight = Math.max(settings.rowHeight, isTouch ? TOUCH_ROW_HEIGHT : 0);
    const focus = path[path.length - 1];
    const pixels = Math.max(this.sheet.clientWidth, 1);
    this.rows = layOut(view, path, Math.max(settings.minShare, MIN_BOX_WIDTH / pixels));
    this.cells.clear();
    this.selected = null;

    const drawn = document.createDocumentFragment();
    for (const boxes of view.hangs ? this.rows : [...this.rows].reverse()) {
      const row = drawn.appendChild(element('div', 'row'));
      for (const box of boxes) row.append(this.makeCell(view, box, focus, pixels));
    }

    // While the view stays, the sheet keeps its visible height, so that zooming moves no row.
    const { style } = this.sheet;
    const isNewView = view !== this.view;
    const fromBottom = isNewView ? 0 : this.element.scrollHeight - this.element.scrollTop;
    this.view = view;
    const visibleHeight = Math.min(this.sheet.offsetHeight, this.element.clientHeight);
    style.minHeight = isNewView ? '' : `${visibleHeight}px`;
    style.justifyContent = view.hangs ? 'flex-start' : 'flex-end';
    style.setProperty('--row', `${rowHeight}px`);
    this.sheet.classList.toggle('crowded', this.cells.size > MANY_BOXES);
    this.sheet.replaceChildren(drawn);
    if (!view.hangs) this.element.scrollTop = this.element.scrollHeight - fromBottom;
    else if (isNewView) this.element.scrollTop = 0;
    // What the focus calls is what the reader came for, as far as it fits.
    const room = Math.floor(this.element.clientHeight / rowHeight) - 3;
    this.revealRow(Math.min(this.rows.length - 1, focus.depth + Math.max(room, 0)));
    this.revealRow(focus.depth);
    this.height = this.element.clientHeight;
  }

  /**
   * Not scrollIntoView(), which would also scroll a notebook around the graph.
   * @param {number} depth
   */
  revealRow(depth) {
    const row = this.cells.get(this.rows[depth]?.[0])?.parentElement?.getBoundingClientRect();
    if (!row) return;
    const { top, bottom } = this.element.getBoundingClientRect();
    if (row.top < top) this.element.scrollTop -= top - row.top;
    else if (row.bottom > bottom) this.element.scrollTop += row.bottom - bottom;
  }

  /**
   * @param {View} view
   * @param {Box} box
   * @param {Box} focus
   * @param {number} pixels
   */
  makeCell(view, box, focus, pixels) {
    const { edges } = view;
    const { fullWidth, letterWidth, categories } = view.profile.settings;
    const isWhole = focus.depth === 0 && !view.callee;
    const span = Math.max(edges[focus.end] - edges[focus.first], isWhole ? fullWidth : 0);
    const left = Math.max(edges[box.first] - edges[focus.first], 0) / span;
    const share = Math.min((edges[box.end] - edges[box.first]) / span, 1);
    const label = share * pixels >= MIN_LABEL_LETTERS * letterWidth ? labelOf(view, box) : [];

    const cell = element('div', 'box', ...label);
    cell.classList.toggle('group', box.isGroup);
    cell.classList.toggle('fold', !!view.frames[box.frame]?.isFold && box.depth > focus.depth);
    cell.classList.toggle('ancestor', box.depth < focus.depth);
    const paint = paintOf(view, box);
    [cell.style.backgroundColor, cell.style.color] = paint;
    cell.classList.toggle('neutral', paint === categories[categories.length - 1][1]);
    cell.style.left = `${100 * left}%`;
    cell.style.width = `${100 * share}%`;
    this.cells.set(box, cell);
    this.boxes.set(cell, box);
    return cell;
  }

  /** @param {import('./search.js').Search | null} search */
  highlight(search) {
    this.sheet.classList.toggle('searching', search !== null);
    for (const [box, cell] of this.cells) {
      const share = search?.shareOf(box) ?? 0;
      cell.classList.toggle('match', share > 0);
      if (share > 0) cell.style.setProperty('--matched', `${100 * share}%`);
    }
  }

  /** @param {Event} event */
  boxUnder(event) {
    const cell = /** @type {Element} */ (event.target).closest('.box');
    return (cell && this.boxes.get(cell)) ?? null;
  }

  /**
   * Marks a box for the keyboard or a finger, and returns where it is.
   * @param {Box} box
   */
  select(box) {
    this.deselect();
    this.selected = box;
    const cell = /** @type {HTMLElement} */ (this.cells.get(box));
    cell.classList.add('selected');
    this.revealRow(box.depth);
    const { left, top, height } = cell.getBoundingClientRect();
    return { clientX: left, clientY: top + height / 2 };
  }

  deselect() {
    if (this.selected) this.cells.get(this.selected)?.classList.remove('selected');
    this.selected = null;
  }

  /**
   * The box beside `box`, its parent, or its widest child; `box` itself where there is none.
   * @param {Box} box
   * @param {string} key An arrow key.
   */
  neighbour(box, key) {
    const { edges, hangs } = /** @type {View} */ (this.view);
    if (key === 'ArrowLeft' || key === 'ArrowRight') {
      const row = this.rows[box.depth];
      return row[row.indexOf(box) + (key === 'ArrowLeft' ? -1 : 1)] ?? box;
    }
    const row = this.rows[box.depth + ((key === 'ArrowDown') === hangs ? 1 : -1)] ?? [];
    const width = (/** @type {Box} */ each) => edges[each.end] - edges[each.first];
    const touching = row.filter((other) => other.first < box.end && other.end > box.first);
    return touching.sort((a, b) => width(b) - width(a))[0] ?? box;
  }
}
