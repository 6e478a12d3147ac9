// The calls that the Surrealist GUI makes, view by view.
import { RecordId, Table } from 'surrealdb';
import { listen, root } from './varo.js';

/** @typedef {import('surrealdb').Surreal} Surreal */

/**
 * Describes a value by its keys and types. An array lists each different shape of its items once.
 * @param {unknown} v
 * @returns {string}
 */
export function shapeOf(v) {
  if (v === null || typeof v !== 'object') {
    return v === null ? 'null' : typeof v;
  }
  if (Array.isArray(v)) {
    return `[${[...new Set(v.map(shapeOf))].sort().join(' | ')}]`;
  }
  if (Object.getPrototypeOf(v) !== Object.prototype) {
    return v.constructor.name.replace(/^_|\$\d+$/g, ''); // The SDK's bundler decorates names.
  }
  return `{${Object.entries(v).map(([key, field]) => `${key}: ${shapeOf(field)}`).sort().join(', ')}}`;
}

const definitions = [
  'REMOVE NAMESPACE IF EXISTS main',
  'DEFINE NAMESPACE shop COMMENT "a shop"',
  'USE NS shop; DEFINE DATABASE live',
  'DEFINE CONFIG OVERWRITE DEFAULT NAMESPACE shop',
  'DEFINE CONFIG OVERWRITE DEFAULT NAMESPACE shop DATABASE live',
];

const designer = [
  'DEFINE TABLE person SCHEMALESS CHANGEFEED 1h INCLUDE ORIGINAL PERMISSIONS FOR select FULL FOR update WHERE id = $auth COMMENT "people"',
  'DEFINE TABLE OVERWRITE item TYPE NORMAL SCHEMAFULL PERMISSIONS NONE',
  'DEFINE TABLE OVERWRITE bought TYPE RELATION IN person OUT item ENFORCED',
  'DEFINE TABLE cheap AS SELECT name FROM item WHERE price < 5',
  'DEFINE FIELD name ON item TYPE string ASSERT $value != ""',
  'DEFINE FIELD OVERWRITE price ON item TYPE int DEFAULT ALWAYS 0 PERMISSIONS FOR update NONE',
  'DEFINE FIELD OVERWRITE maker ON item TYPE option<record<person>> REFERENCE ON DELETE UNSET',
  'DEFINE FIELD OVERWRITE tags ON item TYPE array<string> DEFAULT [] READONLY COMMENT "labels"',
  'DEFINE INDEX by_name ON item FIELDS name UNIQUE',
  'DEFINE INDEX OVERWRITE by_price ON item FIELDS price, name',
  'DEFINE EVENT OVERWRITE priced ON item WHEN $event = "UPDATE" THEN { UPSERT log:last SET item = $after.id }',
  'DEFINE FUNCTION OVERWRITE fn::greet($name: string) -> string { "Hello " + $name } COMMENT "greets"',
  'DEFINE PARAM OVERWRITE $tax VALUE 20',
  'DEFINE ANALYZER words TOKENIZERS blank FILTERS lowercase',
  'DEFINE SEQUENCE orders',
  'DEFINE API "/ping" FOR get THEN { { body: "pong" } }',
];

const actors = [
  `DEFINE USER OVERWRITE root ON ROOT PASSWORD "${root.password}" ROLES OWNER DURATION FOR SESSION 1d`,
  'DEFINE USER OVERWRITE admin ON ROOT PASSWORD "admin" ROLES OWNER DURATION FOR SESSION 1d',
  'DEFINE USER OVERWRITE clerk ON NAMESPACE PASSWORD "clerk" ROLES EDITOR DURATION FOR TOKEN 1h, FOR SESSION 1d',
  'DEFINE USER OVERWRITE guest ON DATABASE PASSWORD "guest" ROLES VIEWER DURATION FOR SESSION 1d COMMENT "reads"',
  'DEFINE ACCESS OVERWRITE sso ON ROOT TYPE JWT ALGORITHM HS512 KEY "secret"',
  'DEFINE ACCESS OVERWRITE robot ON NAMESPACE TYPE BEARER FOR USER',
  'DEFINE ACCESS OVERWRITE account ON DATABASE TYPE RECORD SIGNUP (CREATE person) SIGNIN (SELECT * FROM person) WITH REFRESH AUTHENTICATE { $auth }',
];

const removals = [
  'REMOVE EVENT priced ON item', 'REMOVE INDEX by_name ON item', 'REMOVE FIELD tags ON item', 'REMOVE TABLE cheap',
  'REMOVE FUNCTION fn::greet', 'REMOVE PARAM $tax',
  'REMOVE USER admin ON ROOT', 'REMOVE USER clerk ON NAMESPACE', 'REMOVE USER guest ON DATABASE',
  'REMOVE ACCESS sso ON ROOT', 'REMOVE ACCESS robot ON NAMESPACE', 'REMOVE ACCESS account ON DATABASE',
  'REMOVE DATABASE live', 'REMOVE NAMESPACE shop',
];

const ada = new RecordId('person', 'ada');
const pen = new RecordId('item', 'pen');
const purchase = new RecordId('bought', 'first');

/** @type {[string, Record<string, unknown>?][]} */
const records = [
  ['INSERT INTO $table $content', { table: new Table('person'), content: [{ id: ada, age: 36 }, { id: 'bo', age: 7 }] }],
  ['CREATE $id CONTENT $body', { id: pen, body: { name: 'pen', price: 2, maker: ada } }],
  ['UPDATE $id CONTENT $body', { id: pen, body: { name: 'pen', price: 3, maker: ada, tags: [] } }],
  ['RELATE $from->$id->$to CONTENT $content', { from: ada, id: purchase, to: pen, content: { count: 1 } }],
  ['INSERT RELATION INTO $table $content', { table: new Table('bought'), content: [{ in: new RecordId('person', 'bo'), out: pen }] }],
  ['SELECT * FROM person LIMIT 25'],
  ['SELECT * FROM person WHERE age > 1 ORDER BY age desc, id desc LIMIT 1 START 1'],
  ['SELECT count() AS count FROM person GROUP ALL'],
  ['SELECT count() AS count FROM person WHERE age > 10 GROUP ALL'],
  ['SELECT count() AS count FROM person WHERE age > 100 GROUP ALL'],
  ['SELECT id FROM person'],
  ['SELECT * FROM $records', { records: [ada, pen] }],
  ['SELECT * FROM ONLY $id', { id: pen }],
  ['SELECT * FROM ONLY $missing', { missing: new RecordId('item', 'none') }],
  ['SELECT VALUE <-? FROM ONLY $id', { id: pen }],
  ['SELECT VALUE ->? FROM ONLY $id', { id: ada }],
  ['SELECT VALUE <~? FROM ONLY $id', { id: ada }],
  ['$records<->(? WHERE true)', { records: [ada, pen] }],
  ['array::distinct(array::flatten($records<->(? WHERE record::is_edge(id) AND in IN $records AND out IN $records)))', { records: [ada, pen] }],
  ['($id->?).map(|$edge| record::tb($edge)).distinct()', { id: ada }],
];

const schemaSync = [
  'INFO FOR KV STRUCTURE', 'INFO FOR NS STRUCTURE', 'INFO FOR DB STRUCTURE',
  ...['person', 'item', 'bought', 'cheap'].map(table => `INFO FOR TABLE ${table} STRUCTURE;`),
];

/**
 * Makes every call, and returns the answers by the call's text. A refusal throws.
 * @param {() => Promise<Surreal>} connect Opens a connection as root, with nothing selected.
 * @param {(db: Surreal) => Promise<void>} whileFilled Runs before anything is removed.
 */
export async function replay(connect, whileFilled) {
  /** @type {Record<string, any>} */
  const answers = {};
  let db = await connect();
  const ask = async (/** @type {string} */ text, /** @type {Record<string, unknown>} */ vars = {}) => {
    answers[text] = (await db.query(text, vars)).at(-1);
  };
  const askInTurn = async (/** @type {string[]} */ texts) => {
    for (const text of texts) {
      await ask(text);
    }
  };

  await askInTurn(definitions);
  db = await connect();
  answers.version = await db.version();
  answers['use()'] = await db.use({});
  answers['use(ns, null)'] = await db.use({ namespace: 'shop', database: null });
  answers['use(NONE, db)'] = await db.use({ database: 'live' });

  await askInTurn([...designer, ...actors]);
  await askInTurn(['INFO FOR KV', 'INFO FOR NS', 'INFO FOR DB', 'INFO FOR TABLE item', 'INFO FOR ROOT STRUCTURE']);
  await Promise.all(schemaSync.map(text => ask(text)));
  answers['a batch of INFO FOR TABLE'] = (await db.query(schemaSync.slice(3).join('\n'))).length;
  answers['an empty batch'] = await db.query('');
  for (const [text, vars] of records) {
    await ask(text, vars);
  }

  for (const kill of ['KILL $id', 'KILL u"ID"']) {
    const [started] = await db.query('LIVE SELECT * FROM person').responses();
    const id = /** @type {import('surrealdb').Uuid} */ (started.success && started.type === 'live' && started.result);
    const next = listen(await db.liveOf(id));
    await db.query('UPDATE $ada SET age += 1', { ada });
    answers[`LIVE, then ${kill}`] = [id, await next(1), await db.query(kill.replace('ID', String(id)), { id })];
  }

  await whileFilled(db);
  await ask('DELETE $selectedRecords', { selectedRecords: [purchase, ada] });
  await askInTurn(removals);
  return answers;
}
