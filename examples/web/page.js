import { MiB } from 'resheap';
import { formatRate, rateChart, residencyMap } from './charts.js';
import { $, connectSettings } from './settings.js';
import { TILE_COUNT, createSimulation } from './simulation.js';

const MAP_MS = 40;
const RATES_MS = 400;
const STEPS_BETWEEN_PICTURES = 24;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const inMiB = (bytes) => `${Number((bytes / MiB).toFixed(1))} MiB`;
const drawResidency = residencyMap($('residency'), TILE_COUNT);
const drawRates = rateChart($('rates'));

/** The size and the policy are fixed for a device's life, so a fresh start makes a new one. */
let life;
/** Pausing ends the steps that are under way. */
let stint;
let isPaused = false;

function startAgain() {
  life.abort();
  stint?.abort();
}

const settings = connectSettings(startAgain);
$('raise').onclick = startAgain;
$('pause').onclick = () => {
  isPaused = !isPaused;
  $('pause').textContent = isPaused ? 'Resume' : 'Pause';
  stint?.abort();
};

function showTerrain(image) {
  Object.assign($('terrain'), { width: image.width, height: image.height }).getContext('2d').putImageData(image, 0, 0);
}

/** Returns how many steps it took. The figures cover whole runs, since a part of one would make them jump about. */
async function erodeAWhile({ device, bytes, erode }) {
  const { bytesPagedIn } = device.stats();
  stint = new AbortController();
  try {
    const { step, seconds, stepsPerPass } = await erode(settings.talus, STEPS_BETWEEN_PICTURES, stint.signal);
    $('depth').textContent = stepsPerPass;
    $('share').textContent = `${Math.round((100 * (device.stats().bytesPagedIn - bytesPagedIn)) / step / bytes)}%`;
    $('speed').textContent = Math.round((step * bytes) / 4 / seconds / 1e6).toLocaleString('en-US');
    return step;
  } catch (error) {
    if (error.code === 'E_ABORT' && error.step !== undefined) return error.step;
    throw error;
  }
}

async function simulate(simulation, signal) {
  await simulation.raise(signal);
  for (let step = 0, drawn; !signal.aborted;) {
    // A run plans for the budget that it starts with, so the budget changes only between runs.
    simulation.device.setBudget(settings.budget);
    if (drawn !== step) await simulation.draw(showTerrain);
    $('status').textContent = `Step ${(drawn = step)}`;
    if (isPaused || signal.aborted) await sleep(MAP_MS);
    else step += await erodeAWhile(simulation);
  }
}

function showResidency({ tiles, bytes }) {
  const places = tiles.map(({ residency }) =>
    residency.leaseCount ? 'leased' : residency.location === 'memory' ? 'memory' : 'store',
  );
  drawResidency(places);
  const shareOf = (wanted) => places.filter((place) => place === wanted).length / TILE_COUNT;
  for (const place of ['leased', 'memory', 'store']) $(`count-${place}`).textContent = inMiB(shareOf(place) * bytes);
  $('meter').style.width = `${100 * (1 - shareOf('store'))}%`;
}

/** Returns a function that shows the rates since it was last called. */
function rateMeter(device) {
  const measure = () => ({ ...device.stats(), seconds: performance.now() / 1000 });
  let last = measure();
  return () => {
    const now = measure();
    const rates = { in: now.bytesPagedIn - last.bytesPagedIn, out: now.bytesPagedOut - last.bytesPagedOut };
    for (const name in rates) $(`rate-${name}`).textContent = formatRate((rates[name] /= now.seconds - last.seconds));
    drawRates(rates);
    last = now;
  };
}

async function live(signal) {
  Object.assign($('failure'), { hidden: true, textContent: '' });
  for (const figure of ['depth', 'share', 'speed']) $(figure).textContent = '–';
  $('status').textContent = 'Raising mountains…';
  const simulation = await createSimulation(settings);
  const { device, bytes, width, threads, policy } = simulation;
  const timers = [setInterval(showResidency, MAP_MS, simulation), setInterval(rateMeter(device), RATES_MS)];
  $('summary').textContent =
    `${threads} workers erode ${inMiB(bytes)} of terrain, ${width} cells a side. ` +
    `What does not fit the budget is paged to disk by ${policy === 'lru' ? 'plain LRU' : 'the adaptive policy'}.`;
  try {
    await simulate(simulation, signal);
  } finally {
    timers.forEach(clearInterval);
    await simulation.close();
  }
}

for (;;) {
  const { signal } = (life = new AbortController());
  await live(signal).catch(async ({ message }) => {
    if (signal.aborted) return;
    $('status').textContent = 'Stopped';
    Object.assign($('failure'), { hidden: false, textContent: message });
    await new Promise((resolve) => (signal.onabort = resolve));
  });
}
