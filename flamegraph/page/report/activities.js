// How activities and amounts are shown.

import { element, percentText } from '../dom.js';

/**
 * The colour of each activity, which suits a light and a dark page, and what it means.
 * @type {Record<string, [colour: string, meaning: string]>}
 */
const ACTIVITY_LOOKS = {
  python: ['#e9b934', 'Interpreting Python'],
  native: ['#3f8fd6', 'Compiled code, yours or a library’s'],
  compile: ['#c77fdc', 'Compiling code while the program runs'],
  import: ['#3fb8a0', 'Loading modules and packages'],
  gc: ['#a5754f', 'Collecting garbage'],
  dispatch: ['#f08a3c', 'Choosing a method for the arguments’ types'],
  gil: ['#ee8fb8', 'Waiting for Python’s global lock'],
  mpi: ['#d9504c', 'In MPI calls, mostly waiting for other ranks'],
  spin: ['#9aab3d', 'Threads that burn CPU time while they wait for work'],
  kernel: ['#5a57a6', 'In the operating system'],
  sleep: ['#a3aab5', 'Off the CPU'],
};

/** @param {string} name */
export function lookOf(name) {
  const [colour, meaning] = ACTIVITY_LOOKS[name] ?? ['#888888', name];
  return { colour, meaning };
}

/**
 * As percent() in text_style.cpp. The graph has more digits, as one can zoom in on it.
 * @param {number} part
 * @param {number} whole
 */
export function shareText(part, whole) {
  return part > 0 && part < 0.0005 * whole ? '<0.1%' : percentText(part, whole);
}

/**
 * A bar with a part for each activity.
 * @param {string[]} names
 * @param {Float64Array} mix By activity.
 * @param {number} full The amount that would fill the bar.
 */
export function activityBar(names, mix, full) {
  const sum = mix.reduce((a, b) => a + b, 0);
  const present = [...mix.keys()].filter((index) => mix[index] > 0);
  const parts = present.sort((a, b) => mix[b] - mix[a]).map((index) => {
    const part = element('i', '');
    part.style.width = `${(100 * mix[index]) / full}%`;
    part.style.backgroundColor = lookOf(names[index]).colour;
    part.title = `${percentText(mix[index], sum)} of it is ${names[index]}`;
    return part;
  });
  return element('div', 'bar', ...parts);
}

/**
 * As seconds_text() in text_style.cpp.
 * @param {number} seconds
 */
export function secondsText(seconds) {
  if (seconds >= 7200) return `${(seconds / 3600).toFixed(1)} h`;
  if (seconds >= 600) return `${(seconds / 60).toFixed(0)} min`;
  return `${seconds.toFixed(seconds < 10 ? 2 : 1)} s`;
}

/**
 * As bytes_text() in text_style.cpp.
 * @param {number} bytes
 */
export function bytesText(bytes) {
  const units = ['B', 'kB', 'MB', 'GB', 'TB'];
  let unit = 0;
  for (; bytes >= 999.5 && unit + 1 < units.length; unit++) bytes /= 1000;
  return `${bytes.toFixed(unit > 0 && bytes < 9.95 ? 1 : 0)} ${units[unit]}`;
}
