// Starts the binary that VARO_BIN names, and connects the official SDK to it.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { Surreal } from 'surrealdb';

/** @typedef {import('node:test').TestContext} TestContext */
/** @typedef {{ address: string, kill: () => Promise<unknown> }} Server */

const binary = process.env.VARO_BIN ?? fileURLToPath(new URL('../../bin/varo', import.meta.url));

export const root = { username: 'root', password: 'correct horse' };
export const hasRocksDB = execFileSync(binary, ['version'], { encoding: 'utf8' }).includes('with RocksDB');

/** Ends a test that would otherwise wait for ever. */
export const patience = { timeout: 120_000 };

/**
 * Returns a folder that lasts as long as the process.
 * @returns {string}
 */
export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'varo-clients-'));
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/**
 * Starts a server on a free loopback port. It ends with the test, or at kill(), by SIGKILL.
 * @param {TestContext} t
 * @param {string} store
 * @returns {Promise<Server>}
 */
export async function start(t, store) {
  const flags = ['--bind', '127.0.0.1:0', '--user', root.username, '--pass', root.password];
  const child = spawn(binary, ['start', ...flags, store], { stdio: ['ignore', 'ignore', 'pipe'] });
  const exited = once(child, 'exit');
  const kill = () => {
    child.kill('SIGKILL');
    return exited;
  };
  t.after(kill);
  const log = [];
  for await (const line of createInterface(child.stderr)) {
    const address = /listening address=(\S+)/.exec(line)?.[1];
    if (address) {
      child.stderr.resume();
      return { address, kill };
    }
    log.push(line);
  }
  throw new Error(`the server did not start:\n${log.join('\n')}`);
}

/**
 * Opens a WebSocket connection that closes with the test.
 * @param {TestContext} t
 * @param {Server} server
 * @param {import('surrealdb').ConnectOptions} [options]
 */
export async function connect(t, server, options) {
  const db = new Surreal();
  t.after(() => db.close());
  await db.connect(`ws://${server.address}/rpc`, { reconnect: false, ...options });
  return db;
}

/**
 * Returns a function that waits for the next messages of a subscription.
 * @param {import('surrealdb').LiveSubscription} subscription
 */
export function listen(subscription) {
  const messages = subscription[Symbol.asyncIterator]();
  return async (/** @type {number} */ count) => {
    const heard = [];
    while (heard.length < count) {
      const { action, recordId, value } = (await messages.next()).value;
      heard.push({ action, id: String(recordId), value });
    }
    return heard;
  };
}
