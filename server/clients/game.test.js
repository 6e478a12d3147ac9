// A game's backend: rooms with an index, a view and live queries, on each store.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { CborCodec, DateTime, RecordId, Table } from 'surrealdb';
import { connect, hasRocksDB, listen, patience, root, start, temporaryFolder } from './varo.js';

/** @typedef {import('surrealdb').Surreal} Surreal */
/** @typedef {import('./varo.js').Server} Server */
/** @typedef {import('./varo.js').TestContext} TestContext */
/** @typedef {{ id: RecordId, name: string, user_count: number, room_type: number, registered_at: DateTime }} Room */
/** @typedef {Map<number, { name: string, user_count: number, room_type: number }>} Model */

const schema = `
  # comments like this one are SurrealQL too
  DEFINE NAMESPACE game; USE NS game; DEFINE DATABASE dev; USE DATABASE dev;
  DEFINE USER worker ON ROOT PASSWORD "secret" ROLES OWNER;
  DEFINE TABLE room SCHEMAFULL;
  DEFINE FIELD name ON TABLE room TYPE string;
  DEFINE FIELD user_count ON TABLE room TYPE int DEFAULT 0;
  DEFINE FIELD room_type ON TABLE room TYPE int DEFAULT 0;
  DEFINE FIELD registered_at ON TABLE room TYPE datetime DEFAULT time::now();
  DEFINE INDEX room_type_idx ON TABLE room FIELDS room_type;
  DEFINE TABLE type_2_room AS SELECT * FROM room WHERE room_type = 2;`;

const roomTypes = [0, 1, 2, 3];

/** @param {TestContext} t @param {Server} server */
async function connectWorker(t, server) {
  const db = await connect(t, server);
  await db.signin({ username: 'worker', password: 'secret' });
  await db.use({ namespace: 'game', database: 'dev' });
  return db;
}

/** @param {TestContext} t @param {string} store */
async function setUp(t, store) {
  const server = await start(t, store);
  const admin = await connect(t, server);
  await assert.rejects(admin.query(schema).collect(), { kind: 'NotAllowed' });
  await assert.rejects(admin.signin({ ...root, password: 'wrong' }), { kind: 'NotAllowed' });
  await admin.signin(root);
  await admin.query(schema);
  return { server, db: await connectWorker(t, server) };
}

/** @param {Surreal} db @param {string} text @param {Record<string, unknown>} [vars] */
async function rooms(db, text, vars) {
  const [rows] = await db.query(text, vars);
  return /** @type {Room[]} */ (rows);
}

/** @param {Room[]} rows @returns {Model} */
function modelOf(rows) {
  const model = new Map(rows.map(({ id, name, user_count, room_type }) => [Number(id.id), { name, user_count, room_type }]));
  assert.equal(model.size, rows.length, 'a room appears twice');
  return model;
}

/** @param {Surreal} db @param {Model} model @param {number} id */
async function createRoom(db, model, id) {
  const room = { name: `room '${id}'; "é"`, user_count: 0, room_type: id % roomTypes.length };
  const created = await rooms(db, `CREATE room:${id} SET name = $name, room_type = ${room.room_type}`, { name: room.name });
  assert.deepEqual(modelOf(created), new Map([[id, room]]));
  assert.ok(created[0].registered_at instanceof DateTime);
  model.set(id, room);
}

/** Checks that the table, the index and the view all hold the model. @param {Surreal} db @param {Model} model */
async function expectRooms(db, model) {
  const ofType = (/** @type {number} */ type) => new Map([...model].filter(([, room]) => room.room_type === type));
  assert.deepEqual(modelOf(await rooms(db, 'SELECT * FROM room')), model);
  for (const type of roomTypes) {
    const select = `SELECT * FROM room WHERE room_type = ${type}`;
    assert.match(JSON.stringify(await db.query(`${select} EXPLAIN`)), /room_type_idx/);
    assert.deepEqual(modelOf(await rooms(db, select)), ofType(type));
  }
  assert.deepEqual(modelOf(await rooms(db, 'SELECT * FROM type_2_room')), ofType(2));
}

/** Creates, updates and deletes rooms, many at a time. @param {Surreal} db */
async function play(db) {
  /** @type {Model} */
  const model = new Map();
  await Promise.all(Array.from({ length: 200 }, (_, id) => createRoom(db, model, id)));
  await Promise.all([...model].map(async ([id, room]) => {
    if (id % 7 === 0) {
      model.delete(id);
      await db.query(`DELETE room:${id}`);
    } else if (id % 3 === 0) {
      Object.assign(room, { user_count: id, room_type: (id + 1) % roomTypes.length });
      await db.query(`UPDATE room:${id} SET user_count = ${id}, room_type = ${room.room_type}`);
    }
  }));
  await Promise.all(Array.from({ length: 50 }, () => db.query('UPDATE room:2 SET user_count += 1')));
  Object.assign(model.get(2) ?? {}, { user_count: 50 });
  return model;
}

/** @param {TestContext} t @param {string} store */
async function testSelects(t, store) {
  const { db } = await setUp(t, store);
  await expectRooms(db, await play(db));
}

/** @param {TestContext} t @param {string} store */
async function testSubscriptions(t, store) {
  const { server, db } = await setUp(t, store);
  const watcher = await connectWorker(t, server);
  const table = await watcher.live(new Table('room'));
  const fromTable = listen(table);
  const fromView = listen(await watcher.live(new Table('type_2_room')));
  const summary = (/** @type {Awaited<ReturnType<typeof fromTable>>} */ heard) =>
    heard.map(({ action, id, value }) => `${action} ${id} ${value.name} ${value.room_type} ${value.user_count}`);

  await db.query('CREATE room:17 SET name = $name, room_type = 1', { name: 'hall' });
  await db.query('UPDATE room:17 SET room_type = 2');
  await db.query('UPDATE room:17 SET user_count = 5');
  await db.query('UPDATE room:17 SET room_type = 3');
  await db.query('DELETE room:17');
  assert.deepEqual(summary(await fromTable(5)), [
    'CREATE room:17 hall 1 0', 'UPDATE room:17 hall 2 0', 'UPDATE room:17 hall 2 5', 'UPDATE room:17 hall 3 5', 'DELETE room:17 hall 3 5',
  ]);

  await table.kill();
  await db.query('CREATE room:18 SET name = $name, room_type = 2', { name: 'last' });
  assert.deepEqual(summary(await fromView(4)), [
    'CREATE type_2_room:17 hall 2 0', 'UPDATE type_2_room:17 hall 2 5', 'DELETE type_2_room:17 hall 2 5', 'CREATE type_2_room:18 last 2 0',
  ]);
}

/** @param {TestContext} t @param {string} store */
async function testMistakes(t, store) {
  const { server, db } = await setUp(t, store);
  const model = new Map();
  await createRoom(db, model, 2);
  const fromTable = listen(await db.live(new Table('room')));

  for (const [text, error] of /** @type {const} */ ([
    ['CREATE room:3 SET name = $name, room_type = "two"', { message: /room_type.*int.*two/s }],
    ['UPDATE room:2 SET room_type = 1, name = 5', { message: /name.*string.*5/s }],
    ['CREATE room:2 SET name = $name, room_type = 1', { kind: 'AlreadyExists', message: /room:2/ }],
    ['INSERT INTO room [{ id: 6, name: $name, room_type: 2 }, { id: 2, name: $name }]', { kind: 'AlreadyExists' }],
    ['DELETE room:2;\nSELECT * FORM room', { kind: 'Validation', message: /\b2\b.*\b10\b.*\^/s }],
  ])) {
    await assert.rejects(db.query(text, { name: 'mistake' }).collect(), error, text);
  }

  const socket = new WebSocket(`ws://${server.address}/rpc`, 'cbor');
  socket.binaryType = 'arraybuffer';
  t.after(() => socket.close());
  await once(socket, 'open');
  const codec = new CborCodec({});
  const exchange = async (/** @type {Uint8Array} */ frame) => {
    socket.send(Uint8Array.from(frame));
    const [reply] = await once(socket, 'message');
    return /** @type {any} */ (codec.decode(new Uint8Array(reply.data)));
  };
  await exchange(codec.encode({ id: 1, method: 'signin', params: [{ user: root.username, pass: root.password }] }));
  const whole = codec.encode({ id: 2, method: 'query', params: ['USE NS game DB dev; DELETE room'] });
  for (const frame of [whole.subarray(0, -1), Uint8Array.of(...whole, 0), Uint8Array.of(0xff), codec.encode('DELETE room')]) {
    const { error } = await exchange(frame);
    assert.equal(error.kind, 'Validation');
    assert.match(error.message, /\w+ \w+/);
  }
  assert.deepEqual(await exchange(codec.encode({ id: 3, method: 'version' })), { id: 3, result: 'surrealdb-3.0.2' });

  await expectRooms(db, model);
  await createRoom(db, model, 9);
  assert.deepEqual((await fromTable(1)).map(({ id }) => id), ['room:9'], 'a mistake was announced');
}

/** @param {TestContext} t @param {string} store */
async function testCrash(t, store) {
  const { server, db } = await setUp(t, store);
  const model = await play(db);

  // The server dies with writes in flight. Those may be kept or lost, but only whole.
  const inFlight = new Map();
  const writes = Array.from({ length: 300 }, (_, i) => createRoom(db, inFlight, 1000 + i));
  const settled = Promise.allSettled(writes);
  await writes[20];
  await server.kill();
  await db.close();
  await settled;

  const restarted = await connectWorker(t, await start(t, store));
  for (const [id, room] of modelOf(await rooms(restarted, 'SELECT * FROM room:1000..'))) {
    model.set(id, room);
  }
  await expectRooms(restarted, new Map([...model, ...inFlight]));
  await createRoom(restarted, model, 2002);
  await expectRooms(restarted, model);
  assert.ok(await restarted.select(new RecordId('type_2_room', 2002)));
}

test('the binary has RocksDB', { skip: process.env.ROCKSDB !== 'required' }, () => assert.ok(hasRocksDB));

for (const scheme of ['memory', 'mem://', 'rocksdb://']) {
  const durable = scheme !== 'memory';
  const options = { ...patience, skip: scheme === 'rocksdb://' && !hasRocksDB };
  const store = () => (durable ? scheme + temporaryFolder() : scheme);

  test(`${scheme} the table, the index and the view agree`, options, t => testSelects(t, store()));
  test(`${scheme} subscribers hear of the table and of the view`, options, t => testSubscriptions(t, store()));
  test(`${scheme} a mistake gets a clear error and changes nothing`, options, t => testMistakes(t, store()));
  if (durable) {
    test(`${scheme} acknowledged writes outlive kill -9`, options, t => testCrash(t, store()));
  }
}
