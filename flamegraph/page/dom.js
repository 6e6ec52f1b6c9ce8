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

/** @param {number} count */
export function countText(count) {
  return count.toLocaleString('en-US', { maximumFractionDigits: 2 });
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function percentText(part, whole) {
  const percent = whole > 0 ? (100 * part) / whole : 0;
  return `${percent > 0 && percent < 0.1 ? percent.toPrecision(1) : percent.toFixed(1)}%`;
}
