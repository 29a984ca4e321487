// While a WebDriver session is open, Firefox sometimes deadlocks in a worker's `new Worker()`, whatever the script. So
// scenarios that nest workers run in a Firefox of their own, after the session has ended, and report over HTTP.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { launchFirefox } from './browsers.js';

/** Runs in the page. Its first request is answered when the session has ended. */
function runAndReport({ control, calls }) {
  void (async () => {
    await fetch(control);
    const results = [];
    for (const [name, ...args] of calls) results.push(await globalThis.scenarios[name](...args).catch(String));
    await fetch(control, { method: 'POST', body: JSON.stringify(results) });
  })();
}

export async function runUnattended(url, calls) {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const browser = await launchFirefox();
  onTestFinished(async () => {
    server.close();
    browser.process().kill();
    await once(browser.process(), 'exit');
  });
  const page = await browser.newPage();
  await page.goto(url);
  const asked = once(server, 'request');
  await page.evaluate(runAndReport, { control: `http://127.0.0.1:${server.address().port}/`, calls });
  const [, go] = await asked;
  await browser.disconnect();
  go.writeHead(204, { 'Access-Control-Allow-Origin': '*' }).end();
  const [report] = await once(server, 'request');
  return json(report);
}
