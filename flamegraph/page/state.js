// What the reader has chosen. It lives in the URL's fragment, so links and the Back button work.

/**
 * @typedef {object} State
 * @property {boolean} mine
 * @property {string} callers The text of the frame whose callers are shown, or empty.
 * @property {number[]} zoom See pathTo(); empty for the whole graph.
 * @property {string} search
 */

/** @returns {State} */
export function readState() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const zoom = fields.get('zoom') ?? '';
  return {
    mine: fields.get('mine') === '1',
    callers: fields.get('callers') ?? '',
    zoom: /^\d+-\d+-\d+$/.test(zoom) ? zoom.split('-').map(Number) : [],
    search: fields.get('search') ?? '',
  };
}

/**
 * @param {State} state
 * @param {boolean} isStep Whether Back should return to the state before.
 */
export function writeState({ mine, callers, zoom, search }, isStep) {
  const fields = Object.entries({ mine: mine ? '1' : '', callers, zoom: zoom.join('-'), search });
  const fragment = `#${new URLSearchParams(fields.filter(([, value]) => value))}`;
  // The history of a page that embeds the graph is not ours to fill.
  const method = isStep && window.top === window ? 'pushState' : 'replaceState';
  try {
    history[method](null, '', fragment);
  } catch {
    // A sandboxed frame, as in a notebook, has no URL to keep it in.
  }
}
