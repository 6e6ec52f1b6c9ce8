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
 * @property {number} fullWidth What fills the width, if that is more than the stacks.
 * @property {number} letterWidth In pixels, on average.
 * @property {number} [countScale] If the stacks hold weights: what turns one into a count.
 * @property {{before: number, after: number}} whole What shares are of, whatever is shown.
 */

/**
 * @typedef {object} Frame
 * @property {string} text As in a folded file.
 * @property {string} name
 * @property {string} place The file and line, or the module.
 * @property {string} file The place without its line.
 * @property {number} line 0 if it has none.
 * @property {string} functionText The text without the line, which a function's lines share.
 * @property {Swatch} category
 * @property {boolean} mine
 * @property {boolean} isProcess
 * @property {boolean} isFold It stands for an import or a compilation, whose frames follow it.
 * @property {Paint} paint
 * @property {Source | null} source
 * @property {string} title From --nameattr, like the next.
 * @property {string} href
 */

/**
 * @typedef {object} Stack Outside a differential, its two counts are equal.
 * @property {number[]} path Indices of frames, which are in the order of siblings.
 * @property {number} before
 * @property {number} after
 * @property {number[]} [origin] The whole path, in a view that has changed it.
 */

/** @typedef {{settings: Settings, frames: Frame[], stacks: Stack[]}} Profile */

/**
 * A long array is spread over several elements.
 * @param {Element} svg
 * @param {string} name
 * @returns {any[]}
 */
export function readChunks(svg, name) {
  const chunks = [...svg.querySelectorAll(`metadata.${name}`)];
  return chunks.flatMap((chunk) => JSON.parse(chunk.textContent ?? ''));
}

/**
 * @param {[string, string, number, number, string, Paint | null, Source | null, string, string]
 *     } row
 * @param {Settings} settings
 * @returns {Frame}
 */
function readFrame([text, place, line, categoryIndex, role, paint, source, title, href], settings) {
  const bare = text.replace(/_\[[jk]\]$/, '');
  const name = place ? bare.slice(0, -` (${place})`.length) : bare;
  const file = line ? place.slice(0, place.lastIndexOf(':')) : place;
  const category = settings.categories[categoryIndex];
  return {
    text,
    name,
    place,
    file,
    line,
    functionText: line ? `${name} (${file})${text.slice(bare.length)}` : text,
    category,
    mine: role === 'mine',
    isProcess: role === 'process',
    isFold: role === 'fold',
    paint: paint ?? category[1],
    source,
    title,
    href,
  };
}

/**
 * The place as a box shows it: without its folders.
 * @param {Frame} frame
 */
export function shortPlace({ place }) {
  return place.slice(place.lastIndexOf('/') + 1);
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
