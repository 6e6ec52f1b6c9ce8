// Builds the page's HTML. Strings only ever become text nodes, so no name can become markup.

/** @typedef {Node | string | false | null} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children Those that are false, null or empty are left out.
 */
export function element(tag, className, ...children) {
  const made = /** @type {HTMLElementTagNameMap[Tag]} */ (
    document.createElementNS('http://www.w3.org/1999/xhtml', tag)
  );
  if (className) made.className = className;
  for (const child of children) {
    if (child) made.append(child);
  }
  return made;
}

/** @param {import('./profile.js').Paint} paint */
export function swatch([fill]) {
  const made = element('i', 'swatch');
  made.style.backgroundColor = fill;
  return made;
}

/**
 * @param {string} className
 * @param {() => void} action
 * @param {Child[]} children
 */
export function button(className, action, ...children) {
  const made = element('button', className, ...children);
  made.onclick = action;
  return made;
}

/** @param {number} count */
export function countText(count) {
  return count.toLocaleString('en-US', { maximumFractionDigits: 2 });
}

/**
 * @param {number} count
 * @param {string} name What is counted.
 */
export function countedText(count, name) {
  const text = countText(count);
  return `${text} ${text === '1' && name === 'samples' ? 'sample' : name}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function percentText(part, whole) {
  const percent = whole > 0 ? 100 * (part / whole) : 0;
  if (percent > 0 && percent < 0.0001) return '<0.0001%';
  if (percent > 0 && percent < 0.05) return `${percent.toPrecision(1)}%`;
  // The command line rounds an exact half to the even digit, and toFixed() would round it up.
  return `${(percent % 1 === 0.25 ? percent - 0.01 : percent).toFixed(1)}%`;
}

/** Pixels between a card and the pointer, and between the card and the window's edge. */
const CARD_GAP = 14;

/**
 * Shows a card below a point, or above it if the window has no room there.
 * @param {HTMLElement} card
 * @param {{clientX: number, clientY: number}} point
 */
export function showCard(card, { clientX, clientY }) {
  card.hidden = false;
  const { offsetWidth: width, offsetHeight: height, style } = card;
  const parent = /** @type {Element} */ (card.parentElement).getBoundingClientRect();
  const left = Math.min(clientX + CARD_GAP, Math.min(parent.right, innerWidth) - width - CARD_GAP);
  const fitsBelow = clientY + height + 2 * CARD_GAP < innerHeight;
  const top = fitsBelow ? clientY + CARD_GAP : Math.max(clientY - height - CARD_GAP, 0);
  style.left = `${Math.max(left - parent.left, 0)}px`;
  style.top = `${top - parent.top}px`;
}

/**
 * Calls `redraw` when the element's width changes. A frame in a notebook can get its size late,
 * and then has no resize event.
 * @param {Element} watched
 * @param {() => void} redraw
 */
export function onNewWidth(watched, redraw) {
  let width = watched.clientWidth;
  new ResizeObserver(() => {
    if (watched.clientWidth === width) return;
    width = watched.clientWidth;
    requestAnimationFrame(redraw);
  }).observe(watched);
}
