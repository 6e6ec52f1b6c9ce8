// What the reader has chosen. It lives in the URL's fragment, so links and the Back button work.

/** Each field is text, and empty by default. */
const NOTHING_CHOSEN = {
  // Only in the report page.
  from: '', // Seconds, as for --from.
  to: '',
  without: '', // Activities, as for --without.
  activity: '', // The graph has only the stacks of this activity,
  focus: '', // and only those through this line.
  line: '', // The marked line of the source.

  mine: '', // '1' for only the user's frames.
  callers: '', // The function whose callers are shown,
  calling: '', // or the search whose callers are.
  zoom: '', // See zoom.js.
  search: '',
};

/** @typedef {typeof NOTHING_CHOSEN} State */

function readState() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const names = Object.keys(NOTHING_CHOSEN);
  return /** @type {State} */ (Object.fromEntries(names.map((n) => [n, fields.get(n) ?? ''])));
}

/** @param {State} state */
function fragmentOf(state) {
  return `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
}

export class Store {
  /** @param {() => void} onChange */
  constructor(onChange) {
    this.state = readState();
    this.onChange = onChange;
    /** Whether the last change was a letter of a search that is still being typed. */
    this.isTyping = false;
    window.addEventListener('hashchange', () => {
      this.state = readState();
      this.isTyping = false;
      onChange();
    });
  }

  /**
   * Each change is one step for the Back button. All letters of a search make one.
   * @param {Partial<State>} change
   */
  go(change, isTyping = false) {
    const before = fragmentOf(this.state);
    Object.assign(this.state, change);
    const fragment = fragmentOf(this.state);
    // The history of a page that embeds this one is not ours to fill.
    const isStep = fragment !== before && !(isTyping && this.isTyping) && window.top === window;
    this.isTyping = isTyping;
    try {
      history[isStep ? 'pushState' : 'replaceState'](null, '', fragment);
    } catch {
      // A sandboxed frame, as in a notebook, has no URL to keep it in.
    }
    this.onChange();
  }
}
