// Starts the installed browsers, headless and off the network. Both kinds of page have goto, reload, evaluate and
// close.
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';
import puppeteer from 'puppeteer-core';

const CHROMIUM_FLAGS = [
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

/** Without the last three, the software adapter loses its device as soon as it draws to a canvas. */
const WEBGPU_FLAGS = [
  '--enable-unsafe-webgpu',
  '--enable-features=Vulkan',
  '--use-vulkan=swiftshader',
  '--use-angle=swiftshader',
];

/** These add to Puppeteer's own, which turn off updates, safe browsing and remote settings. */
const FIREFOX_PREFERENCES = {
  'network.captive-portal-service.enabled': false,
  'network.connectivity-service.enabled': false,
  'network.dns.disablePrefetch': true,
  'network.prefetch-next': false,
  'network.trr.mode': 5,
  'dom.push.connection.enabled': false,
  'browser.region.update.enabled': false,
  'browser.region.network.url': '',
  'browser.topsites.contile.enabled': false,
  'app.normandy.enabled': false,
  'datareporting.healthreport.uploadEnabled': false,
  'datareporting.policy.dataSubmissionEnabled': false,
  'toolkit.telemetry.enabled': false,
  'extensions.getAddons.cache.enabled': false,
  'extensions.systemAddon.update.enabled': false,
};

export class MissingBrowser extends Error {}

function onPath(...names) {
  const found = names
    .flatMap((name) => process.env.PATH.split(delimiter).map((directory) => join(directory, name)))
    .find(existsSync);
  if (!found) throw new MissingBrowser(`${names.join(' or ')} is not on PATH`);
  return found;
}

/** A private window keeps OPFS in memory, and is many times slower at it. */
export async function launchChromium({ webgpu = false, isPrivate = false } = {}) {
  const options = {
    executablePath: onPath('chromium', 'chromium-browser', 'google-chrome'),
    args: [...CHROMIUM_FLAGS, ...(webgpu ? WEBGPU_FLAGS : ['--disable-gpu'])],
  };
  if (isPrivate) return chromium.launch(options);
  const profile = mkdtempSync(join(tmpdir(), 'resheap-chromium-'));
  const context = await chromium.launchPersistentContext(profile, options);
  return {
    newPage: () => context.newPage(),
    async close() {
      await context.close();
      rmSync(profile, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

export function launchFirefox() {
  return puppeteer.launch({
    browser: 'firefox',
    executablePath: onPath('firefox-esr', 'firefox'),
    extraPrefsFirefox: FIREFOX_PREFERENCES,
  });
}

export const BROWSERS = [
  ['Chromium', launchChromium],
  ['Firefox', launchFirefox],
];
