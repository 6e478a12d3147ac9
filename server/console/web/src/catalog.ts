// What the signed-in user can see of the namespaces, databases and tables.
import { type Connection, isRefusal } from './connection';
import { ident } from './print';
import { entriesOf, type Fields, get, itemsOf, textAt, type Value } from './value';

export interface Place {
  namespace?: string;
  database?: string;
}

export interface Field {
  /** As the server prints it, such as address.city. */
  path: string;
  /** Set for a field at the top of the record. */
  name?: string;
  type: string;
  /** The row of INFO FOR TABLE … STRUCTURE. */
  details: Value;
}

export interface Table {
  name: string;
  role: 'table' | 'relation' | 'view';
  details: Value;
  fields: Field[];
  indexes: Value[];
  events: Value[];
  definitions: string[];
}

export interface Catalog extends Place {
  /** A connection that has this place selected. */
  connection: Connection;
  namespaces: string[];
  databases: string[];
  tables: Table[];
  /** The database's other definitions, by kind and then by name. */
  others: Map<string, Fields>;
}

async function names(connection: Connection, query: string, key: string, own?: string): Promise<string[]> {
  try {
    const info = (await connection.query(query)).at(-1)!;
    return entriesOf(get(info, key)).map(([name]) => name);
  } catch (error) {
    if (isRefusal(error) && own) return [own];
    throw error;
  }
}

const pick = (choices: string[], wanted?: string) => choices.find((name) => name === wanted) ?? choices.find((name) => name === 'main') ?? choices.at(0);

/**
 * Selects the place that exists and is nearest to wanted, and describes it. Selecting
 * a missing one would create it. home is where the user is defined.
 */
export async function loadCatalog(connection: Connection, home: Place, wanted: Place): Promise<Catalog> {
  const namespaces = await names(connection, 'INFO FOR ROOT', 'namespaces', home.namespace);
  const namespace = pick(namespaces, wanted.namespace);
  const databases = namespace === undefined ? [] : await names(connection, `USE NS ${ident(namespace)}; INFO FOR NS`, 'databases', home.database);
  const database = pick(databases, wanted.database);
  const catalog: Catalog = { connection, namespaces, namespace, databases, database, tables: [], others: new Map() };
  await select(connection, catalog);
  if (database === undefined) return catalog;

  const [structure, texts] = await connection.query('INFO FOR DB STRUCTURE; INFO FOR DB');
  const tables = itemsOf(get(structure, 'tables'));
  const infos = await connection.query(
    tables.map((table) => `INFO FOR TABLE ${ident(textAt(table, 'name'))}`).map((info) => `${info} STRUCTURE; ${info};`).join(''),
  );
  catalog.tables = tables.map((table, i) => describeTable(table, textAt(get(texts, 'tables'), textAt(table, 'name')), infos[2 * i], infos[2 * i + 1]));
  for (const [kind, definitions] of entriesOf(texts)) {
    if (kind !== 'tables' && definitions instanceof Map && definitions.size > 0) catalog.others.set(kind, definitions);
  }
  return catalog;
}

export const select = (connection: Connection, place: Place) => connection.call('use', place.namespace ?? null, place.database ?? null);

function describeTable(details: Value, definition: string, structure: Value, texts: Value): Table {
  const isRelation = textAt(get(details, 'kind'), 'kind') === 'RELATION';
  return {
    name: textAt(details, 'name'),
    role: textAt(details, 'view') ? 'view' : isRelation ? 'relation' : 'table',
    details,
    fields: itemsOf(get(structure, 'fields')).map(describeField),
    indexes: itemsOf(get(structure, 'indexes')),
    events: itemsOf(get(structure, 'events')),
    definitions: [definition, ...['fields', 'indexes', 'events'].flatMap((kind) => entriesOf(get(texts, kind)).map(([, text]) => text as string))],
  };
}

function describeField(details: Value): Field {
  const path = textAt(details, 'name');
  // A name with an escape in it is left to the records that have it.
  const [, bare, inQuotes] = /^(\w+)$|^`([^`\\]*)`$/.exec(path) ?? [];
  return { path, name: bare ?? inQuotes, type: textAt(details, 'kind') || 'any', details };
}
