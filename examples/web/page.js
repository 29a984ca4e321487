import { MiB } from 'resheap';
import { formatRate, rateChart, residencyMap } from './charts.js';
import { CHUNK_COUNT, createSimulation } from './simulation.js';

const MAP_MS = 40;
const RATES_MS = 400;
/** The pause between two pictures of the terrain. */
const PAINT_MS = 120;

const $ = (id) => document.getElementById(id);
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const inMiB = (bytes) => `${Number((bytes / MiB).toFixed(1))} MiB`;

/**
 * The size and the policy are fixed for a device's life, so they live in the address, and a change reloads the page.
 */
function readSettings(form) {
  const query = new URLSearchParams(location.search);
  for (const select of form.elements) {
    if ([...select.options].some(({ value }) => value === query.get(select.name)))
      select.value = query.get(select.name);
  }
  form.onchange = () => form.submit();
  return { width: Number(form.elements.size.value), policy: form.elements.policy.value };
}

const { width, policy } = readSettings(document.forms[0]);
const bytes = width * width * 4;
const progress = { step: 0, stepsInAll: 0, isPaused: false, wantsRaise: true };

function connectControls(device) {
  $('budget').oninput = () => {
    device.setBudget($('budget').valueAsNumber);
    $('budget-text').value = inMiB($('budget').valueAsNumber);
  };
  $('angle').oninput = () => ($('angle-text').value = `${$('angle').value}°`);
  $('pause').onclick = () => {
    progress.isPaused = !progress.isPaused;
    $('pause').textContent = progress.isPaused ? 'Resume' : 'Pause';
  };
  $('raise').onclick = () => (progress.wantsRaise = true);
  $('budget').oninput();
  $('angle').oninput();
}

function showTerrain(image) {
  Object.assign($('terrain'), { width: image.width, height: image.height }).getContext('2d').putImageData(image, 0, 0);
}

/** Takes steps for a moment. The figures cover whole steps, since a part of one would make them jump about. */
async function erodeAWhile({ device, erode }) {
  const [start, { bytesPagedIn }] = [performance.now(), device.stats()];
  let steps = 0;
  while (performance.now() - start < RATES_MS && !progress.isPaused && !progress.wantsRaise) {
    await erode(Math.tan(($('angle').valueAsNumber * Math.PI) / 180));
    steps++;
    progress.stepsInAll++;
    $('status').textContent = `Step ${++progress.step}`;
  }
  $('share').textContent = `${Math.round((100 * (device.stats().bytesPagedIn - bytesPagedIn)) / steps / bytes)}%`;
  $('speed').textContent = Math.round((steps * width * width) / (performance.now() - start) / 1000).toLocaleString(
    'en-US',
  );
}

async function simulate(simulation) {
  for (;;) {
    if (progress.wantsRaise) {
      $('status').textContent = 'Raising mountains…';
      showTerrain(await simulation.raise());
      Object.assign(progress, { step: 0, wantsRaise: false });
      $('status').textContent = 'Step 0';
    } else {
      await (progress.isPaused ? sleep(MAP_MS) : erodeAWhile(simulation));
    }
  }
}

async function paint(simulation) {
  for (let painted = 0; ; await sleep(PAINT_MS)) {
    if (progress.wantsRaise || painted === progress.stepsInAll || document.hidden) continue;
    painted = progress.stepsInAll;
    showTerrain(await simulation.paint());
  }
}

async function watchResidency({ chunks }) {
  const draw = residencyMap($('residency'), CHUNK_COUNT);
  for (; ; await sleep(MAP_MS)) {
    const places = chunks.map(({ residency }) =>
      residency.leaseCount ? 'leased' : residency.location === 'memory' ? 'memory' : 'store',
    );
    draw(places);
    const shareOf = (wanted) => places.filter((place) => place === wanted).length / CHUNK_COUNT;
    for (const place of ['leased', 'memory', 'store']) $(`count-${place}`).textContent = inMiB(shareOf(place) * bytes);
    $('meter').style.width = `${100 * (1 - shareOf('store'))}%`;
  }
}

async function watchRates({ device }) {
  const draw = rateChart($('rates'));
  const measure = () => ({ ...device.stats(), steps: progress.stepsInAll, seconds: performance.now() / 1000 });
  for (let last = measure(); ;) {
    await sleep(RATES_MS);
    const now = measure();
    const rates = { in: now.bytesPagedIn - last.bytesPagedIn, out: now.bytesPagedOut - last.bytesPagedOut };
    for (const name in rates) $(`rate-${name}`).textContent = formatRate((rates[name] /= now.seconds - last.seconds));
    draw(rates);
    last = now;
  }
}

try {
  Object.assign($('budget'), { min: bytes / 16, max: (bytes * 17) / 16, step: bytes / 64 }).value = bytes / 2;
  const simulation = await createSimulation({ width, policy, budget: $('budget').valueAsNumber });
  const workers = simulation.threadCount > 1 ? `${simulation.threadCount} workers erode` : 'A worker erodes';
  $('summary').textContent =
    `${workers} ${inMiB(bytes)} of terrain, ${width} cells a side. What does not fit the budget is paged to disk.`;
  connectControls(simulation.device);
  await Promise.all([simulate, paint, watchResidency, watchRates].map((loop) => loop(simulation)));
} catch (error) {
  Object.assign($('failure'), { hidden: false, textContent: error.message });
}
