// Sums the timeline's cells into columns that are a few pixels wide, for all lanes and for each.

/** @typedef {import('./recording.js').Recording} Recording */
/** @typedef {import('./recording.js').Times} Times */

const MOST_LANES = 256;
const COLUMN_PIXELS = 4;
/** A column with fewer samples of a thread would flicker, unless the run has few columns. */
const LEAST_COLUMN_SAMPLES = 8;
const FEW_COLUMNS = 40;
const ALL_INTERVALS = { first: -Infinity, end: Infinity };

/**
 * The lanes in order, and the lane of each thread. Of very many, the lightest share one.
 * @param {Recording} recording
 */
export function chooseLanes(recording) {
  const { laneOfThread } = /** @type {Times} */ (recording.facts.timeline);
  const { thread, weight } = recording.cells;
  const ofThread = new Float64Array(laneOfThread.length);
  recording.forEachCell(ALL_INTERVALS, (cell) => (ofThread[thread[cell]] += weight[cell]));
  /** @type {Map<string, number>} */
  const work = new Map();
  laneOfThread.forEach((name, index) => {
    if (ofThread[index] > 0) work.set(name, (work.get(name) ?? 0) + ofThread[index]);
  });

  const busiest = [...work].sort((a, b) => b[1] - a[1]).map(([name]) => name);
  const kept = busiest.length > MOST_LANES ? busiest.slice(0, MOST_LANES - 1) : busiest;
  // By rank, or by the thread's id, which is the order in which threads start.
  const numberIn = (/** @type {string} */ name) => Number(/\d+$/.exec(name) ?? Infinity);
  const names = kept.sort((a, b) => numberIn(a) - numberIn(b) || a.localeCompare(b));
  const indexOf = new Map(names.map((name, index) => [name, index]));
  if (names.length < work.size) names.push(`${work.size - names.length} others`);
  return { names, ofThread: laneOfThread.map((name) => indexOf.get(name) ?? names.length - 1) };
}

export class Columns {
  /**
   * @param {Recording} recording
   * @param {ReturnType<chooseLanes>} lanes
   * @param {number} pixels
   * @param {Set<number>} without
   */
  constructor(recording, lanes, pixels, without) {
    const { cells, totals, activity, facts } = recording;
    const { start, end, origin, interval } = /** @type {Times} */ (facts.timeline);
    const first = Math.floor((start - origin) / interval);
    const intervals = Math.max(Math.ceil((end - origin) / interval) - first, 1);
    const period = totals.seconds.reduce((a, b) => a + b) / totals.samples.reduce((a, b) => a + b);
    const steady = Math.min((LEAST_COLUMN_SAMPLES * period) / interval, intervals / FEW_COLUMNS);
    const perColumn = Math.ceil(Math.max((intervals * COLUMN_PIXELS) / pixels, steady || 1));

    /** The last takes the intervals that are left over. */
    this.count = Math.max(Math.floor(intervals / perColumn), 1);
    /** When each starts, and when the last ends. */
    this.edges = Array.from({ length: this.count }, (_, column) =>
      Math.max(origin + (first + column * perColumn) * interval, start)).concat(end);
    this.kinds = facts.activityNames.length;
    this.laneCount = lanes.names.length;
    /** Threads at work, by lane, column and activity. The lane after the last is for all. */
    this.busy = new Float32Array((this.laneCount + 1) * this.count * this.kinds);

    const isKept = facts.activityNames.map((_, index) => !without.has(index));
    recording.forEachCell(ALL_INTERVALS, (cell) => {
      const kind = activity[cells.stack[cell]];
      if (!isKept[kind]) return;
      const place = Math.floor((cells.interval[cell] - first) / perColumn);
      const column = Math.min(Math.max(place, 0), this.count - 1);
      const threads = cells.seconds[cell] / (this.edges[column + 1] - this.edges[column]);
      this.busy[this.offset(lanes.ofThread[cells.thread[cell]], column) + kind] += threads;
      this.busy[this.offset(this.laneCount, column) + kind] += threads;
    });
  }

  /**
   * @param {number} lane
   * @param {number} column
   */
  offset(lane, column) {
    return (lane * this.count + column) * this.kinds;
  }

  /**
   * By activity.
   * @param {number} column
   */
  mixAt(column, lane = this.laneCount) {
    const offset = this.offset(lane, column);
    return this.busy.subarray(offset, offset + this.kinds);
  }

  /** @param {number} time */
  columnAt(time) {
    const next = this.edges.findIndex((edge) => edge > time);
    return next < 0 ? this.count - 1 : Math.max(next - 1, 0);
  }
}
