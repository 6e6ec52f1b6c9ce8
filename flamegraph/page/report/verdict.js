// The top of the page: the findings, and the user's heaviest lines.

import { button, element, swatch } from '../dom.js';
import { shortPlace } from '../profile.js';
import { activityBar, lookOf, shareText } from './activities.js';
import { hottestText, keyOf } from './lines.js';

/**
 * @typedef {object} Links How one part of the page leads to another.
 * @property {(key: string) => void} showLine
 * @property {(choice: {activity: string, focus: string}) => void} showStacks
 */

const HEAVIEST_SHOWN = 6;

/**
 * Findings put code between backticks.
 * @param {string} text
 */
function prose(text) {
  return text.split('`').map((part, index) => (index % 2 ? element('code', '', part) : part));
}

export class Verdict {
  /**
   * @param {import('./lines.js').Lines} lines
   * @param {Links} links
   * @param {import('./lines.js').LineCosts} wholeRun
   */
  constructor(lines, links, wholeRun) {
    const { findings, coresUsed, coresAllowed } = lines.recording.facts;
    this.lines = lines;
    this.links = links;
    this.list = element('ol', 'heaviest');
    // No span has more lines than the run. With their room kept, the timeline below stays still.
    this.list.style.setProperty('--rows', `${Math.min(wholeRun.heaviest.length, HEAVIEST_SHOWN)}`);
    this.listScope = element('small', '');

    const cores = `${coresUsed.toFixed(1)} of ${Number(coresAllowed.toFixed(1))} cores busy`;
    const scope = coresAllowed > 0 ? `whole run · ${cores}` : 'whole run';
    const cards = findings.map((finding) => this.findingCard(finding));
    this.element = element(
      'section',
      'verdict',
      element(
        'div',
        '',
        element('h2', '', 'Findings', element('small', '', scope)),
        cards.length > 0
          ? element('ol', 'findings', ...cards)
          : element('p', 'none', 'Hotline found no waste that it knows. Start at your top line.'),
      ),
      element('div', '', element('h2', '', 'Your heaviest lines', this.listScope), this.list),
    );
  }

  /** @param {import('./recording.js').Finding} finding */
  findingCard({ kind, share, frame: frameText, text, advice }) {
    const { facts, profile } = this.lines.recording;
    const frame = profile.frames.find((each) => each.text === frameText);
    const isActivity = facts.activityNames.includes(kind);
    const focus = frame && !isActivity ? keyOf(frame) : '';
    const showStacks = () => this.links.showStacks({ activity: isActivity ? kind : '', focus });
    const figure = element(
      'div',
      'figure',
      element('b', '', shareText(share, 1)),
      element('span', '', isActivity && swatch([lookOf(kind).colour, '']), kind.replace('-', ' ')),
    );
    const actions = element(
      'div',
      'actions',
      !!frame?.line && this.lineLink(frame),
      (isActivity || !!focus) && button('link stacks', showStacks, 'Stacks'),
    );
    const words = [element('p', '', ...prose(text)), element('p', 'advice', ...prose(advice))];
    return element('li', '', figure, element('div', '', ...words, actions));
  }

  /** @param {import('../profile.js').Frame} frame */
  lineLink(frame) {
    const place = shortPlace(frame);
    const code = element('code', '', this.lines.codeOf(frame) || frame.name);
    if (!frame.line) return element('span', 'where', element('span', '', place), code);
    const show = () => this.links.showLine(keyOf(frame));
    const link = element('span', 'where', button('link line', show, place), code);
    link.title = frame.text;
    return link;
  }

  /**
   * @param {import('./recording.js').Cut} cut
   * @param {import('./lines.js').LineCosts} costs
   */
  show({ whole, span, without }, { heaviest }) {
    const { activityNames } = this.lines.recording.facts;
    const isPart = span || without.size > 0;
    this.listScope.textContent = isPart ? 'in your selection' : 'with their library time';
    const rows = heaviest.slice(0, HEAVIEST_SHOWN).map((line) => {
      const showStacks = () => this.links.showStacks({ activity: '', focus: keyOf(line.frame) });
      const { name } = line.frame;
      const isTop = ['<module>', 'top-level scope'].includes(name);
      const owner = isTop ? 'top level' : `function ${name}`;
      const note = [owner, hottestText(line, whole)].filter(Boolean).join(' · ');
      return element(
        'li',
        '',
        element('b', '', shareText(line.weight, whole)),
        this.lineLink(line.frame),
        button('link stacks', showStacks, 'Stacks'),
        activityBar(activityNames, line.mix, heaviest[0].weight),
        element('span', 'note', note),
      );
    });
    const none = isPart
      ? 'None of your lines ran here.'
      : 'No frame is known to be yours. Name your code with --my-code.';
    this.list.replaceChildren(...(rows.length > 0 ? rows : [element('p', 'none', none)]));
  }
}
