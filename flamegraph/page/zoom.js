// Names a box by the frames that lead to it. So a link finds the same box in another recording or
// another span, or finds none.
//
// A name is DEPTH.HASH. A group adds the .HASH of its last member. A flame chart can have the same
// box several times, and adds ~COUNT for the later ones.

/** @typedef {import('./view.js').View} View */

/**
 * @param {number} hash
 * @param {number} value
 */
function mixed(hash, value) {
  const product = Math.imul(hash ^ value, 0x9e3779b1);
  return product ^ (product >>> 15);
}

/**
 * Returns a function that hashes the first `depth` frames of a stack.
 * @param {View} view
 * @param {number} depth
 */
function pathHasher({ frames, stacks }, depth) {
  const ofFrame = new Int32Array(frames.length);
  return (/** @type {number} */ index) => {
    const { path } = stacks[index];
    if (path.length < depth) return -1;
    let hash = 0;
    for (let level = 0; level < depth; level++) {
      const id = path[level];
      ofFrame[id] ||= [...frames[id].text].reduce((sum, c) => mixed(sum, c.codePointAt(0) ?? 0), 1);
      hash = mixed(hash, ofFrame[id]);
    }
    return hash >>> 0;
  };
}

/**
 * The boxes that have this hash, each as its first stack and its end.
 * @param {number} count Of the stacks to look at.
 * @param {(index: number) => number} hashAt
 * @param {number} hash
 */
function runsWith(count, hashAt, hash) {
  /** @type {number[][]} */
  const runs = [];
  for (let index = 0; index < count; index++) {
    if (hashAt(index) !== hash) continue;
    const last = runs.at(-1);
    if (last?.[1] === index) last[1]++;
    else runs.push([index, index + 1]);
  }
  return runs;
}

/**
 * @param {View} view
 * @param {import('./layout.js').Box} box
 */
export function nameOfBox(view, { depth, first, end, isGroup }) {
  if (depth === 0) return '';
  const hashAt = pathHasher(view, depth);
  const hashes = isGroup ? [hashAt(first), hashAt(end - 1)] : [hashAt(first)];
  const earlier = view.profile.settings.keepsOrder ? runsWith(first, hashAt, hashes[0]).length : 0;
  return [depth, ...hashes.map((hash) => hash.toString(36))].join('.') +
    (earlier > 0 ? `~${earlier}` : '');
}

/**
 * @param {View} view
 * @param {string} name
 * @returns {number[]} For pathTo(); empty if the view has no such box.
 */
export function boxNamed(view, name) {
  const parts = /^(\d+)\.(\w+)(?:\.(\w+))?(?:~(\d+))?$/.exec(name);
  if (!parts) return [];
  const [, depth, firstHash, lastHash, earlier = 0] = parts;
  const hashAt = pathHasher(view, Number(depth));
  const runs = (/** @type {string} */ hash) =>
    runsWith(view.stacks.length, hashAt, parseInt(hash, 36));
  const start = runs(firstHash)[Number(earlier)];
  const last = start && lastHash ? runs(lastHash).find(([first]) => first >= start[0]) : start;
  return last ? [Number(depth), start[0], last[1]] : [];
}
