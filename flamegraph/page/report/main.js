// Puts the report together, and keeps its parts in step with what the reader has chosen.

import { button, countedText, element, swatch } from '../dom.js';
import { FlameGraph } from '../graph.js';
import { Store } from '../state.js';
import { makeAbout } from '../toolbar.js';
import { activityBar, lookOf, secondsText, shareText } from './activities.js';
import { Lines } from './lines.js';
import { Recording } from './recording.js';
import { Listing } from './source.js';
import { Timeline } from './timeline.js';
import { Verdict } from './verdict.js';

/** @typedef {import('./recording.js').Cut} Cut */

/** Pixels that the bar at the top covers, and some air. */
const BAR_CLEARANCE = 56;

/**
 * Not scrollIntoView(), which would also scroll a notebook around the page.
 * @param {HTMLElement} target
 */
function moveTo(target, above = BAR_CLEARANCE) {
  window.scrollBy(0, target.getBoundingClientRect().top - above);
  target.tabIndex = -1;
  target.focus({ preventScroll: true }); // So that Tab goes on from there.
}

/**
 * @param {string} name
 * @param {string} remark
 */
function heading(name, remark) {
  return element('h2', '', name, element('small', '', remark));
}

class Report {
  /** @param {Recording} recording */
  constructor(recording) {
    const { facts, profile } = recording;
    this.recording = recording;
    this.store = new Store(() => this.update());
    this.lines = new Lines(recording);
    this.cut = recording.cut({ from: '', to: '', without: '' });
    this.costs = this.lines.costsIn(this.cut);
    this.graphed = profile;
    /** The parts of the state that each part of the page was drawn from. */
    this.drawn = { cut: '', graph: '', source: '' };

    /** @type {import('./verdict.js').Links} */
    const links = {
      showLine: (line) => this.showLine(line),
      showStacks: (choice) => this.showStacks(choice),
    };
    this.verdict = new Verdict(this.lines, links, this.costs);
    this.timeline = facts.timeline && new Timeline(recording, facts.timeline, this.store);
    this.mixBar = element('div', 'mix');
    this.activityKeys = this.makeActivityKeys();
    this.graphChips = element('div', 'chips');
    const graphAbout = element('div', 'about', heading('Flame graph', ''), this.graphChips);
    this.graph = new FlameGraph(profile, this.store, graphAbout, false);
    this.listing = new Listing(this.lines, links);
    this.scope = element('div', 'chips scope');

    this.graphSection = element('section', 'graph', this.graph.element);
    const sourceHeading = heading('Source', 'a line’s number leads to its stacks');
    const sections = {
      Findings: this.verdict.element,
      [this.timeline ? 'Timeline' : 'Activities']: this.makeTimeSection(),
      'Flame graph': this.graphSection,
      Source: element('section', 'listing', sourceHeading, this.listing.element),
    };
    const tabs = Object.entries(sections).map(([name, section]) =>
      button('link', () => moveTo(section), name));
    const about = makeAbout(profile.settings);
    if (facts.isUnfinished) about.append(element('p', '', 'Saved before the recording ended.'));
    const bar = element('div', 'top-bar', element('nav', '', ...tabs), this.scope);
    this.element = element('main', 'report', about, bar, ...Object.values(sections));
  }

  /** A button for each activity of the run. It gives the share, and leaves the activity out. */
  makeActivityKeys() {
    const { activityNames } = this.recording.facts;
    const mix = this.recording.mixOf(this.cut);
    const kinds = [...mix.keys()].filter((kind) => mix[kind] > 0).sort((a, b) => mix[b] - mix[a]);
    return kinds.map((kind) => {
      const name = activityNames[kind];
      const { colour, meaning } = lookOf(name);
      const share = element('b', '');
      const toggle = () => {
        const isOut = (/** @type {number} */ i) => this.cut.without.has(i) !== (i === kind);
        this.store.go({ without: activityNames.filter((_, each) => isOut(each)).join(',') });
      };
      const key = button('key', toggle, swatch([colour, '']), element('span', '', name), share);
      key.disabled = !this.recording.canLeaveOut;
      key.title = key.disabled ? meaning : `${meaning}. Click to leave it out or bring it back.`;
      return { kind, key, share };
    });
  }

  makeTimeSection() {
    const keys = element('div', 'keys', ...this.activityKeys.map(({ key }) => key));
    if (!this.timeline) {
      const remark = this.recording.canLeaveOut
        ? 'this profile has no times, so no timeline'
        : 'there is no timeline after --focus';
      return element('section', 'time', heading('Activities', remark), this.mixBar, keys);
    }
    const title = heading('Timeline', 'drag to choose a span');
    const head = element('div', 'head', title, this.timeline.fields);
    return element('section', 'time', head, this.timeline.element, keys);
  }

  /** @param {string} line */
  showLine(line) {
    this.store.go({ line });
    this.moveToMarkedLine();
  }

  moveToMarkedLine() {
    const row = this.listing.element.querySelector('.marked');
    if (row instanceof HTMLElement) moveTo(row, innerHeight / 3);
  }

  /** @param {{activity: string, focus: string}} choice */
  showStacks(choice) {
    const { state } = this.store;
    const without = state.without.split(',').filter((name) => name !== choice.activity).join(',');
    this.store.go({ ...choice, without, zoom: '', callers: '', calling: '' });
    moveTo(this.graphSection);
  }

  /**
   * Says what has been chosen, and undoes it on a click.
   * @param {string} text
   * @param {Partial<import('../state.js').State>} undo
   */
  chip(text, undo) {
    const chip = button('chip', () => this.store.go(undo), element('span', '', text));
    chip.title = 'Undo this choice';
    return chip;
  }

  showScope() {
    const { span, without, samples, seconds } = this.cut;
    const { activityNames, hasSeconds, isWall, timeline } = this.recording.facts;
    const parts = [];
    if (span && this.timeline) {
      const text = `${this.timeline.timeText(span.from)} to ${this.timeline.timeText(span.to)} s`;
      const undo = { from: '', to: '' };
      parts.push(this.chip(timeline?.isThinned ? `${text}, estimated` : text, undo));
    }
    if (without.size > 0) {
      const names = [...without].map((kind) => activityNames[kind]).join(', ');
      parts.push(this.chip(`without ${names}`, { without: '' }));
    }
    const time = ` · ${secondsText(seconds)} ${isWall ? 'on and off the CPU' : 'of CPU time'}`;
    const count = countedText(samples, this.recording.profile.settings.countName);
    const hasTime = hasSeconds && this.recording.canLeaveOut;
    this.scope.replaceChildren(...parts, element('span', 'amount', count, hasTime && time));
  }

  showCut() {
    const { recording, cut } = this;
    const mix = recording.mixOf(cut);
    for (const { kind, key, share } of this.activityKeys) {
      key.classList.toggle('out', cut.without.has(kind));
      share.textContent = cut.without.has(kind) ? 'left out' : shareText(mix[kind], cut.whole);
    }
    if (this.timeline) this.timeline.show(cut);
    else this.mixBar.replaceChildren(activityBar(recording.facts.activityNames, mix, cut.whole));
    this.verdict.show(cut, this.costs);
    this.showScope();
  }

  chooseStacks() {
    const { activity, focus } = this.store.state;
    const { recording, lines } = this;
    const kind = recording.facts.activityNames.indexOf(activity);
    this.graphed = recording.profileOf(this.cut, (stack) =>
      (!activity || recording.activity[stack] === kind) && (!focus || lines.passes(stack, focus)));
    const weight = this.graphed.stacks.reduce((sum, { after }) => sum + after, 0);
    const what = [activity && `only ${activity}`, focus && `through ${focus}`].filter(Boolean);
    const text = `${what.join(', ')}: ${shareText(weight, this.cut.whole)}`;
    const undo = { activity: '', focus: '', zoom: '' };
    this.graphChips.replaceChildren(...(what.length > 0 ? [this.chip(text, undo)] : []));
  }

  /** Draws again only the parts whose choices have changed. */
  update() {
    const { from, to, without, activity, focus, line } = this.store.state;
    const cut = JSON.stringify([from, to, without]);
    const wanted = { cut, graph: JSON.stringify([cut, activity, focus]), source: cut + line };
    if (wanted.cut !== this.drawn.cut) {
      this.cut = this.recording.cut(this.store.state);
      this.costs = this.lines.costsIn(this.cut);
      this.showCut();
    }
    if (wanted.graph !== this.drawn.graph) this.chooseStacks();
    this.graph.update(this.graphed);
    if (wanted.source !== this.drawn.source) this.listing.show(this.cut.whole, this.costs, line);
    this.drawn = wanted;
  }

  /** @param {Element} still The version without a script, which this replaces. */
  open(still) {
    still.replaceWith(this.element);
    this.update();
    this.graph.followWidth();
    this.timeline?.followWidth();
    // A link opens on the part that it is about.
    const { activity, focus, callers, calling, zoom, search } = this.store.state;
    if (activity || focus || callers || calling || zoom || search) moveTo(this.graphSection);
    else this.moveToMarkedLine();
  }
}

async function unpackData() {
  const packed = atob(document.getElementById('data')?.textContent ?? '');
  const bytes = new Uint8Array(packed.length).map((_, index) => packed.charCodeAt(index));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'));
  const xml = await new Response(stream).text();
  return new DOMParser().parseFromString(xml, 'text/xml').documentElement;
}

const stillPage = /** @type {HTMLElement} */ (document.querySelector('.still'));
stillPage.hidden = true;
unpackData()
  .then((data) => new Report(new Recording(data)).open(stillPage))
  .finally(() => (stillPage.hidden = false)); // It stays in a browser that is too old.
