// WebKitGTK, driven by its own WebDriver on a virtual display.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ISOLATION, serve } from '../../examples/web/server.js';
import { temporaryDirectory } from '../support/workers.js';

async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

async function smoke(headers, env) {
  const server = await serve(new URL('page', import.meta.url), { headers });
  onTestFinished(server.close);
  const port = await freePort();
  const home = temporaryDirectory();
  const driver = spawn(
    'xvfb-run',
    ['-a', 'dbus-run-session', 'WebKitWebDriver', '--host=127.0.0.1', `--port=${port}`],
    {
      env: {
        ...process.env,
        HOME: home,
        TMPDIR: home,
        NO_AT_BRIDGE: '1',
        WEBKIT_DISABLE_COMPOSITING_MODE: '1',
        ...env,
      },
      detached: true,
      stdio: 'ignore',
    },
  );
  onTestFinished(() => (process.kill(-driver.pid), once(driver, 'exit')));
  async function send(path, body) {
    const response = await fetch(
      `http://127.0.0.1:${port}/${path}`,
      body && { method: 'POST', body: JSON.stringify(body) },
    );
    const { value } = await response.json();
    if (!response.ok) throw new Error(JSON.stringify(value));
    return value;
  }
  await vi.waitFor(() => send('status'), { timeout: 20_000 });
  const { sessionId } = await send('session', { capabilities: {} });
  await send(`session/${sessionId}/url`, { url: server.url });
  const script = 'smoke().catch((error) => `${error}\\n${error.stack}`).then(arguments[0])';
  return send(`session/${sessionId}/execute/async`, { script, args: [] });
}

const SUM = (2 ** 22 * (2 ** 22 - 1)) / 2;
const ALONE = { sum: SUM, didPage: true, ownSum: 2 ** 24 };

test.each([
  ['without isolation', {}, /not cross-origin isolated/],
  ['isolated, as it comes', ISOLATION, /no SharedArrayBuffer/],
])('WebKit %s pages, and refuses to share', async (_, headers, reason) => {
  expect(await smoke(headers)).toEqual({ ...ALONE, refusal: expect.stringMatching(reason) });
});

test('WebKit with shared memory runs workers, and notices a terminated lease holder', async () => {
  expect(await smoke(ISOLATION, { JSC_useSharedArrayBuffer: '1' })).toEqual({
    ...ALONE,
    doubledSum: 2 * SUM,
    whileHeld: 'DXGI_ERROR_WAIT_TIMEOUT',
    heldByte: 9,
  });
});
