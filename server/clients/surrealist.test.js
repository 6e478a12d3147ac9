// surrealist.json holds the shapes that SurrealDB 3.0.2 gives for the same calls.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { replay, shapeOf } from './surrealist.js';
import { connect, patience, root, start } from './varo.js';

/** @type {Record<string, string>} */
const shapes = JSON.parse(readFileSync(new URL('surrealist.json', import.meta.url), 'utf8'));

/** Exports the selected database, and imports it into another. @param {import('surrealdb').Surreal} db */
async function testTransfer(db) {
  const everything = 'SELECT * FROM person, item, bought, cheap; (INFO FOR DB).tables; INFO FOR TABLE item; person:ada->bought->item';
  const original = await db.query(everything).json();
  await db.signin(root); // The export goes over HTTP with a token, and redefining root ended the last one.
  const exported = await db.export();
  await db.use({ database: 'copy' });
  await db.import(exported);
  assert.deepEqual(await db.query(everything).json(), original);
  await db.use({ database: 'live' });
}

test("Surrealist's calls get answers of the shapes that it expects", patience, async t => {
  const server = await start(t, 'memory');
  const answers = await replay(() => connect(t, server, { authentication: root }), testTransfer);

  const answered = Object.entries(answers).filter(([, answer]) => answer !== undefined);
  assert.deepEqual(Object.fromEntries(answered.map(([call, answer]) => [call, shapeOf(answer)])), shapes);
  assert.deepEqual(answers.version, { version: 'surrealdb-3.0.2' });
  assert.deepEqual(answers['use()'], { namespace: 'shop', database: 'live' });
  assert.equal(answers['a batch of INFO FOR TABLE'], 4);
  assert.deepEqual(answers['SELECT count() AS count FROM person GROUP ALL'], [{ count: 2 }]);
  assert.deepEqual(answers['SELECT VALUE <~? FROM ONLY $id'].map(String), ['item:pen']);

  const graphql = await fetch(`http://${server.address}/graphql`, { method: 'POST', body: '{}' });
  assert.equal(graphql.status, 501);
  assert.match(await graphql.text(), /GraphQL/);
});

test('a sign-in that matches no record gets the text that Surrealist looks for', patience, async t => {
  const db = await connect(t, await start(t, 'memory'), { authentication: root, namespace: 'main', database: 'main' });
  await db.query('DEFINE TABLE user; DEFINE ACCESS account ON DATABASE TYPE RECORD SIGNIN (SELECT * FROM user)');
  await assert.rejects(db.signin({ namespace: 'main', database: 'main', access: 'account', variables: {} }), /No record was returned/);
});
