// Turns a view into rows of boxes. Only what is wide enough to see is ever worked out.

/** @typedef {import('./view.js').View} View */

/**
 * @typedef {object} Box A run of neighbouring stacks that agree up to its depth.
 * @property {number} depth 0 for the box of all stacks.
 * @property {number} first
 * @property {number} end
 * @property {number} frame -1 for the box of all stacks, and for a group.
 * @property {boolean} isGroup It stands for siblings that are each too narrow to draw.
 */

/** A group ends at this many times the least width, so that zooming into it gets somewhere. */
const GROUP_SPAN = 16;

/**
 * The box at `depth` that the stack `index` is part of.
 * @param {View} view
 * @param {number} depth
 * @param {number} index
 * @param {{first: number, end: number}} parent
 * @returns {Box}
 */
function boxAround({ stacks }, depth, index, parent) {
  const frame = stacks[index].path[depth - 1];
  let first = index;
  let end = index + 1;
  while (first > parent.first && stacks[first - 1].path[depth - 1] === frame) first--;
  while (end < parent.end && stacks[end].path[depth - 1] === frame) end++;
  return { depth, first, end, frame, isGroup: false };
}

/**
 * Appends the boxes at `depth` among the stacks of `parent`.
 * @param {View} view
 * @param {Box} parent
 * @param {number} depth
 * @param {number} minWidth
 * @param {Box[]} row
 */
function appendChildren(view, parent, depth, minWidth, row) {
  const { edges } = view;
  /** @type {Box | null} */
  let group = null;
  for (let index = parent.first; index < parent.end; ) {
    const box = boxAround(view, depth, index, parent);
    index = box.end;
    if (box.frame === undefined) continue; // These stacks end in the parent.
    const right = edges[box.end];
    if (right - edges[box.first] >= minWidth) {
      row.push(box);
    } else if (group?.end === box.first && right - edges[group.first] < GROUP_SPAN * minWidth) {
      group.end = box.end;
    } else {
      group = { ...box, frame: -1, isGroup: true };
      row.push(group);
    }
  }
}

/**
 * The boxes from the root to the one that `zoom` names, or as far as it makes sense in this view.
 * @param {View} view
 * @param {number[]} zoom A box's depth, first and end; empty for the root.
 * @returns {Box[]}
 */
export function pathTo(view, [depth = 0, first = 0, end = 0]) {
  let box = { depth: 0, first: 0, end: view.stacks.length, frame: -1, isGroup: false };
  const path = [box];
  if (!(first >= 0 && first < end && end <= box.end)) return path;
  while (box.depth < Math.min(depth, view.stacks[first].path.length) && !box.isGroup) {
    box = boxAround(view, box.depth + 1, first, box);
    if (box.end < end) box = { depth: box.depth, first, end, frame: -1, isGroup: true };
    path.push(box);
  }
  return path;
}

/**
 * @param {View} view
 * @param {Box[]} path From the root to the box that fills the width.
 * @param {number} minShare The least part of that width that is drawn as a box of its own.
 * @returns {Box[][]} By depth.
 */
export function layOut(view, path, minShare) {
  const focus = path[path.length - 1];
  const minWidth = minShare * (view.edges[focus.end] - view.edges[focus.first]);
  const rows = path.filter((box) => !box.isGroup).map((box) => [box]);
  for (let parents = [focus]; ; ) {
    /** @type {Box[]} */
    const row = [];
    for (const parent of parents) appendChildren(view, parent, rows.length, minWidth, row);
    if (row.length === 0) return rows;
    rows.push(row);
    // A fold opens when it is zoomed into.
    parents = row.filter((box) => !box.isGroup && !view.frames[box.frame].isFold);
  }
}
