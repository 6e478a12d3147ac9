// WITH SNAPSHOT and SINCE through the official SDK, which knows neither.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { connect, listen, patience, root, start } from './varo.js';

test('a mirror starts with a snapshot and resumes from its cursor', patience, async (t) => {
  const server = await start(t, 'memory');
  const options = { namespace: 'main', database: 'main', authentication: root };
  const [writer, reader] = [await connect(t, server, options), await connect(t, server, options)];
  await writer.query('DEFINE TABLE room CHANGEFEED 1h; CREATE room:1 SET open = true; CREATE room:2 SET open = false');

  const follow = async (/** @type {import('surrealdb').Surreal} */ db, /** @type {unknown} */ cursor) => {
    const [id] = await db.query('LIVE SELECT open, $cursor AS cursor FROM room WHERE open WITH SNAPSHOT SINCE $cursor', { cursor });
    return listen(await db.liveOf(/** @type {import('surrealdb').Uuid} */ (id)));
  };
  const summary = (/** @type {{ action: string, id: string }[]} */ heard) => heard.map(({ action, id }) => `${action} ${id}`);
  const ready = 'UPDATE ⟨$live⟩:ready';

  const next = await follow(reader, undefined);
  assert.deepEqual(summary(await next(2)), ['CREATE room:1', ready]);
  await writer.query('UPDATE room SET open = !open');
  const [left] = await next(1);
  assert.deepEqual(summary([left]), ['DELETE room:1']);
  await reader.close();

  const resumed = await follow(await connect(t, server, options), left.value.cursor);
  assert.deepEqual(summary(await resumed(2)), ['CREATE room:2', ready]);
});
