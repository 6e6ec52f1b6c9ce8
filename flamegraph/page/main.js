// Replaces the SVG's picture with the interactive graph.

import { element } from './dom.js';
import { FlameGraph } from './graph.js';
import { readProfile } from './profile.js';
import { Store } from './state.js';
import { makeAbout } from './toolbar.js';

/**
 * Without this, a phone lays the page out for a desktop and shrinks it.
 * @param {Element} parent
 */
function fitPhones(parent) {
  const viewport = element('meta', '');
  viewport.name = 'viewport';
  viewport.content = 'width=device-width, initial-scale=1';
  parent.append(viewport);
}

/** @param {Element} svg */
function start(svg) {
  const profile = readProfile(svg);
  if (profile.stacks.length === 0) return;
  const store = new Store(() => graph.update(profile));
  const graph = new FlameGraph(profile, store, makeAbout(profile.settings), true);
  graph.element.style.setProperty('--paper', profile.settings.background[0]);
  const holder = document.createElementNS('http://www.w3.org/2000/svg', 'foreignObject');
  holder.setAttribute('width', '100%');
  holder.setAttribute('height', '100%');
  holder.append(graph.element);
  svg.querySelector('.picture')?.replaceWith(holder);
  svg.classList.add('live');
  fitPhones(holder);
  graph.update(profile);
  graph.followWidth();
}

// Among other content the graph stays a picture: that page's keys and URL are its own.
const picture = document.currentScript?.parentElement;
if (picture?.matches(':root, body > :only-child')) start(picture);
