// Reads what page_data.cpp wrote.

/** @typedef {[fill: string, ink: string]} Paint */
/** @typedef {[label: string, paint: Paint]} Swatch */
/** @typedef {[line: number, lines: [number: number, text: string][]]} Source */

/**
 * @typedef {object} Settings
 * @property {string} title
 * @property {string} subtitle
 * @property {string} facts
 * @property {string} loss
 * @property {Swatch[]} legend
 * @property {Swatch[]} categories The last is for what is not code.
 * @property {Paint[] | null} changeScale From gone to new; null unless this is a differential.
 * @property {Paint} background
 * @property {string} countName
 * @property {string} nameType
 * @property {number} rowHeight
 * @property {number} minShare
 * @property {boolean} reversed The stacks start at their leaves.
 * @property {boolean} inverted The root is at the top.
 * @property {boolean} keepsOrder This is a flame chart.
 * @property {{before: number, after: number} | null} sampleLengths Set if it compares time.
 * @property {{before: number, after: number}} whole What shares are of, whatever is shown.
 */

/**
 * @typedef {object} Frame
 * @property {string} text As in a folded file.
 * @property {string} name
 * @property {string} place The file and line, or the module.
 * @property {Swatch} category
 * @property {boolean} mine
 * @property {boolean} isProcess
 * @property {Paint} paint
 * @property {Source | null} source
 */

/**
 * @typedef {object} Stack Outside a differential, its two counts are equal.
 * @property {number[]} path Indices of frames, which are in the order of siblings.
 * @property {number} before
 * @property {number} after
 */

/** @typedef {{settings: Settings, frames: Frame[], stacks: Stack[]}} Profile */

/**
 * A long array is spread over several elements.
 * @param {Element} svg
 * @param {string} name
 * @returns {any[]}
 */
function readChunks(svg, name) {
  const chunks = [...svg.querySelectorAll(`metadata.${name}`)];
  return chunks.flatMap((chunk) => JSON.parse(chunk.textContent ?? ''));
}

/**
 * @param {[string, number, number, number, Paint | null, Source | null]} row
 * @param {Settings} settings
 * @returns {Frame}
 */
function readFrame([text, categoryIndex, mine, isProcess, paint, source], settings) {
  const bare = text.replace(/_\[[jk]\]$/, '');
  const cut = bare.endsWith(')') ? bare.lastIndexOf(' (') : -1;
  const category = settings.categories[categoryIndex];
  return {
    text,
    name: cut > 0 ? bare.slice(0, cut) : bare,
    place: cut > 0 ? bare.slice(cut + 2, -1) : '',
    category,
    mine: mine === 1,
    isProcess: isProcess === 1,
    paint: paint ?? category[1],
    source,
  };
}

/**
 * @param {number[][]} rows Each has the counts, how many frames it shares with the row before it,
 *     and its other frames.
 * @param {number} counts How many counts a row has.
 * @returns {Stack[]}
 */
function readStacks(rows, counts) {
  /** @type {number[]} */
  let path = [];
  return rows.map((row) => {
    path = path.slice(0, row[counts]).concat(row.slice(counts + 1));
    return { path, before: row[0], after: row[counts - 1] };
  });
}

/**
 * @param {Element} svg
 * @returns {Profile}
 */
export function readProfile(svg) {
  /** @type {Settings} */
  const settings = readChunks(svg, 'settings')[0];
  return {
    settings,
    frames: readChunks(svg, 'frames').map((row) => readFrame(row, settings)),
    stacks: readStacks(readChunks(svg, 'stacks'), settings.changeScale ? 2 : 1),
  };
}
