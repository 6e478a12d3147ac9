// Starts the binary that VARO_BIN names, and opens its console in headless Chromium.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { after } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import axe from 'axe-core';
import { chromium } from 'playwright-core';

/** @typedef {import('node:test').TestContext} TestContext */
/** @typedef {import('playwright-core').Page} Page */

const patience = 20_000;
export const password = 'correct horse';

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim(),
  args: ['--disable-gpu', '--disable-quic'],
});
after(() => browser.close());

/**
 * Starts a server on a loopback port, until the test ends.
 * @param {TestContext} t
 */
export async function start(t, flags = ['--user', 'root', '--pass', password, 'memory'], bind = '127.0.0.1:0') {
  const child = spawn(process.env.VARO_BIN ?? '../../../bin/varo', ['start', '--bind', bind, '--log-format', 'json', ...flags], {
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const exited = once(child, 'exit');
  const stop = () => child.kill('SIGKILL') && exited;
  t.after(stop);
  for await (const line of createInterface(child.stderr)) {
    const { msg, address } = JSON.parse(line);
    if (msg !== 'listening') continue;
    child.stderr.resume();
    /** Runs SurrealQL as root in main/main, and returns the last result. */
    const sql = async (/** @type {string} */ body) => {
      const response = await fetch(`http://${address}/sql`, {
        method: 'POST',
        headers: { 'Surreal-NS': 'main', 'Surreal-DB': 'main', ...(flags.includes('--user') && { Authorization: `Basic ${btoa(`root:${password}`)}` }) },
        body,
      });
      assert.ok(response.ok, await response.clone().text());
      const results = await response.json();
      for (const { status, result } of results) assert.equal(status, 'OK', result);
      return results.at(-1).result;
    };
    return { address: String(address), sql, stop };
  }
  throw new Error('the server did not start');
}

/**
 * Opens the console. The test fails if the page throws, breaks its policy or calls another host.
 * @param {TestContext} t
 * @param {{ address: string }} server
 */
export async function visit(t, { address }) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 760 }, reducedMotion: 'reduce' });
  page.setDefaultTimeout(patience);
  /** @type {string[]} */
  const faults = [];
  page.on('pageerror', (error) => faults.push(String(error.stack)));
  page.on('dialog', (dialog) => faults.push(dialog.message()));
  page.on('console', (message) => /Content Security Policy|Trusted/i.test(message.text()) && faults.push(message.text()));
  page.on('request', (request) => request.url().includes(`//${address}/`) || faults.push(request.url()));
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(`http://${address}/`);
  return page;
}

export const button = (/** @type {Page} */ page, /** @type {string} */ name) => page.getByRole('button', { name, exact: true });
export const follow = (/** @type {Page} */ page, /** @type {string} */ name) => page.getByRole('navigation').getByRole('link', { name, exact: true }).click();
export const input = (/** @type {Page} */ page, /** @type {string} */ name) => page.getByLabel(name, { exact: true });

/** @param {Page} page */
export async function signIn(page, user = 'root', pass = password) {
  await input(page, 'User').fill(user);
  await input(page, 'Password').fill(pass);
  await page.keyboard.press('Enter');
}

/**
 * Starts a server, runs setup, and opens the console as root.
 * @param {TestContext} t
 * @param {string} [setup]
 */
export async function open(t, setup) {
  const server = await start(t);
  if (setup) await server.sql(setup);
  const page = await visit(t, server);
  await signIn(page);
  await input(page, 'Query').waitFor();
  return { page, ...server };
}

/**
 * @param {Page} page
 * @param {string} query
 */
export async function run(page, query, keys = 'ControlOrMeta+Enter') {
  await input(page, 'Query').press('ControlOrMeta+a');
  // Typed over coloured text, Chromium would try to keep the colour in an inline style, and log that the policy forbids it.
  await page.keyboard.press('Delete');
  await page.keyboard.insertText(query);
  await page.keyboard.press(keys);
}

/**
 * Waits until read returns want.
 * @param {() => Promise<unknown>} read
 * @param {unknown} want
 */
export async function eventually(read, want) {
  const deadline = Date.now() + patience;
  while (Date.now() < deadline && !isDeepStrictEqual(await read(), want)) await setTimeout(30);
  assert.deepEqual(await read(), want);
}

/** Returns a function that reads a column of the visible table, counting from 1. */
export const column = (/** @type {Page} */ page, /** @type {number} */ n) => () => page.locator(`.grid:visible td:nth-child(${n})`).allTextContents();

/**
 * Fails if axe finds fault with the page.
 * @param {Page} page
 */
export async function checkAccessible(page) {
  if (await page.evaluate('!window.axe')) await page.evaluate(axe.source);
  /** @type {import('axe-core').AxeResults} */
  const { violations } = await page.evaluate("axe.run({ preload: false, resultTypes: ['violations'] })");
  assert.deepEqual(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`), []);
}
