// Paints the timeline's plots. Their backgrounds stay clear, so they suit a light and a dark page.

import { element } from '../dom.js';

/** @typedef {import('./lanes.js').Columns} Columns */
/** @typedef {import('./recording.js').Times} Times */

const MEMORY_COLOUR = '#7d8ba1';

export class Plot {
  /**
   * @param {Times} times
   * @param {number} height In pixels.
   */
  constructor(times, height) {
    this.times = times;
    this.canvas = element('canvas', '');
    this.canvas.style.height = `${height}px`;
    this.labels = element('div', 'labels');
    this.element = element('div', 'plot', this.labels, this.canvas);
  }

  /** Clears the canvas. What is drawn on it is measured in the screen's own pixels. */
  begin() {
    const { canvas } = this;
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
    return /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  }

  /** @param {number} time */
  xOf(time) {
    const { start, end } = this.times;
    return Math.round(((time - start) / (end - start)) * this.canvas.width);
  }

  /**
   * @param {string} name
   * @param {string} top The value at the plot's upper edge.
   */
  label(name, top) {
    this.labels.replaceChildren(element('span', 'top', top), element('b', '', name));
  }

  /**
   * Stacks the activities, and returns the value at the upper edge.
   * @param {Columns} columns
   * @param {string[]} colours By activity.
   * @param {number} limit No column can truly be higher.
   */
  paintActivities(columns, colours, limit) {
    const context = this.begin();
    const { height } = this.canvas;
    const mixes = Array.from({ length: columns.count }, (_, column) => columns.mixAt(column));
    // A column can catch a sample more than its length has room for.
    const sums = mixes.map((mix) => mix.reduce((a, b) => a + b));
    const top = Math.max(Math.ceil(Math.min(Math.max(...sums) * 0.87, limit)), 1);
    mixes.forEach((mix, column) => {
      const [left, right] = [column, column + 1].map((edge) => this.xOf(columns.edges[edge]));
      const scale = height / Math.max(top, sums[column]);
      let below = 0;
      mix.forEach((threads, kind) => {
        const [from, to] = [below, (below += threads)].map((value) => Math.round(value * scale));
        context.fillStyle = colours[kind];
        if (to > from) context.fillRect(left, height - to, right - left, to - from);
      });
    });
    return top;
  }

  /**
   * Each column of a lane has the colour of its main activity, and is paler if it was not busy.
   * @param {Columns} columns
   * @param {string[]} colours
   */
  paintLanes(columns, colours) {
    const context = this.begin();
    const { busy, kinds, count, laneCount } = columns;
    const height = this.canvas.height / laneCount;
    const gap = height >= 6 * devicePixelRatio ? Math.round(devicePixelRatio) : 0;
    const xs = columns.edges.map((edge) => this.xOf(edge));
    for (let lane = 0; lane < laneCount; lane++) {
      const [top, bottom] = [Math.round(lane * height), Math.round((lane + 1) * height) - gap];
      // Neighbours that look the same are painted as one.
      let run = { left: 0, main: 0, alpha: 0 };
      for (let column = 0; column <= count; column++) {
        const offset = columns.offset(lane, column);
        let [sum, main] = [0, 0];
        for (let kind = 0; kind < kinds && column < count; kind++) {
          sum += busy[offset + kind];
          if (busy[offset + kind] > busy[offset + main]) main = kind;
        }
        const alpha = sum > 0 ? Math.min(0.2 + Math.ceil(sum * 4.5) / 5, 1) : 0;
        if (main === run.main && alpha === run.alpha) continue;
        context.globalAlpha = run.alpha;
        context.fillStyle = colours[run.main];
        context.fillRect(run.left, top, xs[column] - run.left, bottom - top);
        run = { left: xs[column], main, alpha };
      }
    }
  }

  /** @param {number} peak In bytes. */
  paintMemory(peak) {
    const context = this.begin();
    const { height } = this.canvas;
    const { memory, end } = this.times;
    context.fillStyle = MEMORY_COLOUR;
    memory.forEach(([time, bytes], index) => {
      const left = this.xOf(time);
      const width = Math.max(this.xOf(memory[index + 1]?.[0] ?? end) - left, 1);
      const size = Math.round((bytes / peak) * height);
      context.fillRect(left, height - size, width, size);
    });
  }
}

/**
 * Round times along the run, each at its place.
 * @param {Times} times
 * @param {number} pixels
 */
export function axisTicks({ start, end }, pixels) {
  const least = (end - start) / Math.max(pixels / 90, 2);
  /** @type {[number, string]} */
  const [size, unit] = least > 1800 ? [3600, 'h'] : least > 30 ? [60, 'min'] : [1, 's'];
  const power = 10 ** Math.floor(Math.log10(least / size));
  const step = size * power * ([1, 2, 5].find((each) => size * power * each >= least) ?? 10);
  const ticks = [];
  for (let count = Math.ceil(start / step); count * step < end - least / 3; count++) {
    const tick = element('span', '', `${Number(((count * step) / size).toPrecision(9))} ${unit}`);
    tick.style.left = `${(100 * (count * step - start)) / (end - start)}%`;
    ticks.push(tick);
  }
  return ticks;
}
