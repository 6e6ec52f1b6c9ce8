// The run from start to end. Dragging over it, or typing two times, chooses a span.

import { element, onNewWidth, percentText, showCard, swatch } from '../dom.js';
import { bytesText, lookOf } from './activities.js';
import { chooseLanes, Columns } from './lanes.js';
import { axisTicks, Plot } from './plots.js';

/** In pixels. A shorter drag is a click. */
const LEAST_DRAG = 5;
const LANE_LABEL_HEIGHT = 14;

export class Timeline {
  /**
   * @param {import('./recording.js').Recording} recording
   * @param {import('./recording.js').Times} times
   * @param {import('../state.js').Store} store
   */
  constructor(recording, times, store) {
    this.recording = recording;
    this.times = times;
    this.store = store;
    /** How many decimals of a second a pixel can tell apart. */
    this.decimals = Math.max(Math.ceil(Math.log10(300 / (times.end - times.start))), 0);
    this.peak = times.memory.reduce((most, [, bytes]) => Math.max(most, bytes), 0);
    this.lanes = chooseLanes(recording);
    this.laneHeight = Math.min(Math.max(Math.floor(320 / this.lanes.names.length), 2), 18);
    /** @type {Columns | null} */
    this.columns = null;
    /** @type {import('./recording.js').Cut | null} */
    this.cut = null;

    const laneCount = this.lanes.names.length;
    this.activityPlot = new Plot(times, 96);
    this.lanePlot = laneCount > 1 ? new Plot(times, laneCount * this.laneHeight) : null;
    this.memoryPlot = this.peak > 0 ? new Plot(times, 48) : null;
    this.memoryPlot?.label('Memory', bytesText(this.peak));
    this.labelLanes();
    this.axis = element('div', 'axis');
    this.shades = [element('div', 'shade before'), element('div', 'shade after')];
    this.surface = element('div', 'surface', ...this.shades);
    this.card = element('div', 'tooltip');
    this.card.hidden = true;
    const plots = [this.activityPlot, this.lanePlot, this.memoryPlot].map((p) => p && p.element);
    this.element = element('div', 'plots', ...plots, this.axis, this.surface, this.card);

    this.from = this.makeField('from', times.start);
    this.to = this.makeField('to', times.end);
    this.fields = element(
      'div',
      'fields',
      element('label', '', 'From', this.from),
      element('label', '', 'to', this.to, 's'),
    );
    this.listenToPointer();
  }

  /** Call once the element is in the document. */
  followWidth() {
    onNewWidth(this.surface, () => this.paint());
  }

  /**
   * @param {'from' | 'to'} name
   * @param {number} otherwise
   */
  makeField(name, otherwise) {
    const field = element('input', name);
    field.type = 'number';
    field.step = 'any';
    field.placeholder = this.timeText(otherwise);
    field.onchange = () => this.store.go({ [name]: field.value });
    return field;
  }

  /** @param {number} time */
  timeText(time) {
    return String(Number(time.toFixed(this.decimals)));
  }

  /** @param {number} lane */
  laneName(lane) {
    const name = this.lanes.names[lane] || `no ${this.times.laneKind}`;
    return this.times.laneKind === 'rank' && /^\d+$/.test(name) ? `rank ${name}` : name;
  }

  labelLanes() {
    const every = 2 ** Math.ceil(Math.log2(Math.max(LANE_LABEL_HEIGHT / this.laneHeight, 1)));
    for (let lane = 0; lane < this.lanes.names.length; lane += every) {
      const label = element('span', 'lane', this.laneName(lane));
      label.style.top = `${(lane + 0.5) * this.laneHeight}px`;
      this.lanePlot?.labels.append(label);
    }
  }

  /** @param {{clientX: number}} point */
  timeAt({ clientX }) {
    const { left, width } = this.surface.getBoundingClientRect();
    const { start, end } = this.times;
    return start + Math.min(Math.max((clientX - left) / width, 0), 1) * (end - start);
  }

  listenToPointer() {
    const { surface, card } = this;
    /** @type {PointerEvent | null} */
    let press = null;
    const dragged = (/** @type {PointerEvent} */ event) =>
      press && Math.abs(event.clientX - press.clientX) >= LEAST_DRAG
        ? [this.timeAt(press), this.timeAt(event)].sort((a, b) => a - b)
        : null;
    surface.onpointerdown = (event) => {
      if (event.button !== 0) return;
      press = event;
      surface.setPointerCapture(event.pointerId);
    };
    surface.onpointermove = (event) => {
      const span = dragged(event);
      if (!span) return this.describe(event);
      card.hidden = true;
      this.shade(span[0], span[1]);
    };
    surface.onpointerup = (event) => {
      const span = dragged(event);
      press = null;
      if (span) this.choose(span[0], span[1]);
      else this.describe(event);
      this.shadeCut();
    };
    // A finger that moves up or down scrolls the page.
    surface.onpointercancel = () => {
      press = null;
      card.hidden = true;
      this.shadeCut();
    };
    surface.ondblclick = () => this.store.go({ from: '', to: '' });
    surface.onpointerleave = (event) => (card.hidden ||= event.pointerType !== 'touch');
    window.addEventListener('pointerdown', () => (card.hidden = true));
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  choose(from, to) {
    const { start, end } = this.times;
    this.store.go({
      from: from > start ? this.timeText(from) : '',
      to: to < end ? this.timeText(to) : '',
    });
  }

  /**
   * Dims what is outside a span.
   * @param {number} from
   * @param {number} to
   */
  shade(from, to) {
    const { start, end } = this.times;
    [from - start, end - to].forEach((seconds, index) => {
      this.shades[index].style.width = `${(100 * seconds) / (end - start)}%`;
      this.shades[index].hidden = seconds <= 0;
    });
  }

  shadeCut() {
    this.shade(this.cut?.span?.from ?? this.times.start, this.cut?.span?.to ?? this.times.end);
  }

  /**
   * Shows the figures of the column under the pointer.
   * @param {PointerEvent} event
   */
  describe(event) {
    if (!this.columns) return;
    const { activityNames, isWall } = this.recording.facts;
    const time = this.timeAt(event);
    const column = this.columns.columnAt(time);
    const top = this.lanePlot?.canvas.getBoundingClientRect().top ?? Infinity;
    const lane = Math.floor((event.clientY - top) / this.laneHeight);
    const isLane = lane >= 0 && lane < this.lanes.names.length;
    const mix = this.columns.mixAt(column, isLane ? lane : undefined);
    const sum = mix.reduce((a, b) => a + b);

    const row = (/** @type {string} */ value, /** @type {(Node | string)[]} */ ...label) =>
      element('tr', '', element('th', '', ...label), element('td', '', value));
    const present = [...mix.keys()].filter((kind) => mix[kind] > 0).sort((a, b) => mix[b] - mix[a]);
    const bytes = this.times.memory.filter(([since]) => since <= time).at(-1)?.[1];
    const [from, to] = this.columns.edges.slice(column).map((edge) => this.timeText(edge));
    this.card.replaceChildren(
      element('h2', '', `${from} to ${to} s`, isLane && `, ${this.laneName(lane)}`),
      element(
        'table',
        '',
        row(sum.toFixed(1), isWall ? 'Threads' : 'Cores busy'),
        ...present.map((kind) => {
          const name = activityNames[kind];
          return row(percentText(mix[kind], sum), swatch([lookOf(name).colour, '']), name);
        }),
        !isLane && !!bytes && row(bytesText(bytes), 'Memory'),
      ),
    );
    showCard(this.card, event);
  }

  paint() {
    const pixels = this.surface.clientWidth;
    if (!this.cut || pixels === 0) return;
    const { activityNames, isWall, coresAllowed } = this.recording.facts;
    const colours = activityNames.map((name) => lookOf(name).colour);
    this.columns = new Columns(this.recording, this.lanes, pixels, this.cut.without);
    const limit = isWall || coresAllowed === 0 ? Infinity : coresAllowed;
    const top = this.activityPlot.paintActivities(this.columns, colours, limit);
    this.activityPlot.label(isWall ? 'Threads' : 'Cores busy', String(top));
    this.lanePlot?.paintLanes(this.columns, colours);
    this.memoryPlot?.paintMemory(this.peak);
    this.axis.replaceChildren(...axisTicks(this.times, pixels));
  }

  /** @param {import('./recording.js').Cut} cut */
  show(cut) {
    const hasSameActivities = this.cut && `${[...this.cut.without]}` === `${[...cut.without]}`;
    this.cut = cut;
    if (!hasSameActivities) this.paint();
    this.from.value = this.store.state.from;
    this.to.value = this.store.state.to;
    this.shadeCut();
  }
}
