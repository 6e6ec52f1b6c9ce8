// Reads what report_data.cpp wrote, and cuts it as the command line would.

import { readChunks, readProfile } from '../profile.js';

/**
 * @typedef {object} Finding
 * @property {string} kind
 * @property {number} share
 * @property {string} frame The text of the user's line, or empty.
 * @property {string} text
 * @property {string} advice
 */

/**
 * @typedef {object} Times All are seconds from the start of the run.
 * @property {number} start
 * @property {number} end
 * @property {number} origin Where interval 0 begins.
 * @property {number} interval The length of each.
 * @property {boolean} isThinned Shares within a span are estimates.
 * @property {number} idleShare See idle_threads.h.
 * @property {string} laneKind 'rank' or 'thread'.
 * @property {string[]} laneOfThread
 * @property {[time: number, bytes: number][]} memory Each reading holds until the next.
 */

/**
 * @typedef {object} Facts
 * @property {string[]} activityNames
 * @property {Finding[]} findings
 * @property {number} coresUsed 0 if not known, like the next.
 * @property {number} coresAllowed
 * @property {boolean} hasSeconds
 * @property {boolean} isWall
 * @property {boolean} isUnfinished
 * @property {{samples: number, weight: number}} outOfFocus
 * @property {[file: string, lines: [number, string][]][]} sources
 * @property {Times | null} timeline
 */

/**
 * @typedef {object} Span The intervals from `first` up to `end`, and the times that they cover.
 * @property {number} first
 * @property {number} end
 * @property {number} from
 * @property {number} to
 */

/**
 * @typedef {object} Cut The samples that the reader has chosen.
 * @property {Span | null} span Null for the whole run.
 * @property {Set<number>} without The activities that are left out.
 * @property {Float64Array} weights By stack.
 * @property {number} whole The weight that shares are of.
 * @property {number} samples
 * @property {number} seconds
 */

/** Two values of IdleEntries::Sleep in idle_threads.h. */
const [OTHER_THAN_SLEEP, LIBRARY_SLEEP] = [0, 1];

/**
 * @param {Element} data
 * @param {string} name
 */
function readValues(data, name) {
  const weight = readChunks(data, `${name}-weight`);
  const microseconds = readChunks(data, `${name}-microseconds`);
  const seconds = microseconds.length > 0
    ? Float64Array.from(microseconds).map((each) => each / 1e6)
    : Float64Array.from(weight).map((nanoseconds) => nanoseconds / 1e9);
  return { samples: readChunks(data, `${name}-samples`), weight, seconds };
}

export class Recording {
  /** @param {Element} data */
  constructor(data) {
    this.profile = readProfile(data);
    /** @type {Facts} */
    this.facts = readChunks(data, 'report')[0];
    /** @type {number[]} By stack. */
    this.activity = readChunks(data, 'activity');
    /** By stack, for the whole run. */
    this.totals = readValues(data, 'total');
    /** What a stack counted on a thread in an interval, in order of time. */
    this.cells = {
      interval: readChunks(data, 'cell-interval'),
      thread: readChunks(data, 'cell-thread'),
      stack: readChunks(data, 'cell-stack'),
      sleep: readChunks(data, 'cell-sleep'),
      ...readValues(data, 'cell'),
    };
  }

  /**
   * The intervals whose middle lies between two times, as cut_to() in time_span.cpp chooses them.
   * @param {{from: string, to: string}} state
   * @returns {Span | null}
   */
  spanOf(state) {
    if (!this.facts.timeline) return null;
    const { start, end, origin, interval } = this.facts.timeline;
    const [from, to] = [state.from, state.to].map((text, index) => {
      const time = Number(text || NaN);
      return Number.isNaN(time) ? [start, end][index] : time < 0 ? end + time : time;
    });
    if (from <= start && to >= end) return null;
    // The addend keeps a time that is on a boundary from being rounded to just before it.
    const intervalAt = (/** @type {number} */ t) => Math.floor((t - origin) / interval + 1e-9);
    const boundaryNear = (/** @type {number} */ t) =>
      t <= start ? -Infinity : t >= end ? Infinity : intervalAt(t + interval / 2);
    let [first, last] = [boundaryNear(from), boundaryNear(Math.max(from, to))];
    if (first === last && start < from && from < to && to < end) {
      first = intervalAt((from + to) / 2);
      last = first + 1;
    }
    const timeAt = (/** @type {number} */ i) =>
      Math.min(Math.max(origin + i * interval, start), end);
    return { first, end: last, from: timeAt(first), to: timeAt(last) };
  }

  /**
   * Visits the cells of some intervals, less the sleep of threads that are idle in them.
   * @param {{first: number, end: number}} span
   * @param {(cell: number) => void} visit
   */
  forEachCell({ first, end }, visit) {
    const { interval, thread, sleep } = this.cells;
    const [begin, stop] = [first, end].map((boundary) => {
      const index = interval.findIndex((each) => each >= boundary);
      return index < 0 ? interval.length : index;
    });
    const isIdle = this.facts.isWall ? this.idleThreads(begin, stop) : [];
    for (let cell = begin; cell < stop; cell++) {
      if (sleep[cell] === OTHER_THAN_SLEEP || !isIdle[thread[cell]]) visit(cell);
    }
  }

  /**
   * By thread, as idle_entries_of() judges them.
   * @param {number} begin A cell.
   * @param {number} stop
   */
  idleThreads(begin, stop) {
    const { laneOfThread, idleShare } = /** @type {Times} */ (this.facts.timeline);
    const { thread, weight, sleep } = this.cells;
    const all = laneOfThread.map(() => 0);
    const asleep = [...all];
    for (let cell = begin; cell < stop; cell++) {
      all[thread[cell]] += weight[cell];
      if (sleep[cell] === LIBRARY_SLEEP) asleep[thread[cell]] += weight[cell];
    }
    const isIdle = asleep.map((time, index) => time > 0 && time >= idleShare * all[index]);
    return all.some((time, index) => time > 0 && !isIdle[index]) ? isIdle : [];
  }

  /** Whether activities can be left out. What --focus has removed has none. */
  get canLeaveOut() {
    return this.facts.outOfFocus.weight === 0;
  }

  /**
   * @param {{from: string, to: string, without: string}} state
   * @returns {Cut}
   */
  cut(state) {
    const { activityNames, outOfFocus } = this.facts;
    const names = this.canLeaveOut ? state.without.split(',') : [];
    const without = new Set(names.map((name) => activityNames.indexOf(name)).filter((i) => i >= 0));
    const span = this.spanOf(state);
    const weights = new Float64Array(this.activity.length);
    const sums = { whole: outOfFocus.weight, samples: outOfFocus.samples, seconds: 0 };
    const values = span ? this.cells : this.totals;
    const isKept = activityNames.map((_, index) => !without.has(index));
    const add = (/** @type {number} */ row, /** @type {number} */ stack) => {
      if (!isKept[this.activity[stack]]) return;
      weights[stack] += values.weight[row];
      sums.whole += values.weight[row];
      sums.samples += values.samples[row];
      sums.seconds += values.seconds[row];
    };
    if (span) this.forEachCell(span, (cell) => add(cell, this.cells.stack[cell]));
    else weights.forEach((_, stack) => add(stack, stack));
    return { span, without, weights, ...sums };
  }

  /**
   * The weight of each activity.
   * @param {Cut} cut
   */
  mixOf({ weights }) {
    const mix = new Float64Array(this.facts.activityNames.length);
    weights.forEach((weight, stack) => (mix[this.activity[stack]] += weight));
    return mix;
  }

  /**
   * What the flame graph draws. Shares stay those of the cut, whatever `isWanted` leaves.
   * @param {Cut} cut
   * @param {(stack: number) => boolean} isWanted
   * @returns {import('../profile.js').Profile}
   */
  profileOf({ weights, whole, samples }, isWanted) {
    const { settings, frames, stacks } = this.profile;
    /** @type {typeof stacks} */
    const kept = [];
    weights.forEach((weight, index) => {
      if (weight === 0 || !isWanted(index)) return;
      kept.push({ path: stacks[index].path, before: weight, after: weight });
    });
    const scale = { whole: { before: whole, after: whole }, countScale: samples / (whole || 1) };
    return { settings: { ...settings, ...scale, fullWidth: 0 }, frames, stacks: kept };
  }
}
