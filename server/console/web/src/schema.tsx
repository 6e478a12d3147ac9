import { Shapes } from 'lucide-preact';
import type { Catalog, Field, Table } from './catalog';
import { count } from './print';
import { link } from './route';
import { roleIcons } from './sidebar';
import { Code } from './surrealql';
import { Empty } from './ui';
import { get, itemsOf, textAt, type Value } from './value';

const list = (v: Value, name: string, separator = ', ') => (itemsOf(get(v, name)) as string[]).join(separator);

function rulesOf({ details }: Field): string {
  const clauses = ['computed', 'default', 'value', 'assert'].filter((name) => textAt(details, name));
  return [...clauses.map((name) => `${name.toUpperCase()} ${textAt(details, name)}`), get(details, 'readonly') === true ? 'READONLY' : ''].join(' ').trim();
}

/** Says where a view's rows come from, or what a relation joins. */
function summaryOf({ role, details }: Table): string {
  const ends = ['in', 'out'].map((end) => list(get(details, 'kind'), end, ' | ') || 'any');
  return role === 'relation' ? ends.join(' → ') : textAt(details, 'view');
}

function Rows({ title, rows }: { title: string; rows: string[][] }) {
  return rows.length === 0 ? null : (
    <table>
      <caption>{title}</caption>
      <tbody>
        {rows.map(([name, first, second]) => (
          <tr key={name}>
            <th scope="row">{name}</th>
            <td><Code text={first} />{second && <small><Code text={second} /></small>}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

const reveal = (card: HTMLElement | null) => card?.scrollIntoView({ block: 'nearest' });

function TableCard({ table, focused }: { table: Table; focused: boolean }) {
  const Icon = roleIcons[table.role];
  const summary = summaryOf(table);
  const comment = textAt(table.details, 'comment');
  return (
    <article class={focused ? 'card focused' : 'card'} ref={focused ? reveal : undefined}>
      <header>
        <Icon />
        <h2><a href={link('table', table.name)}>{table.name}</a></h2>
        {table.role !== 'table' && <span class="badge">{table.role}</span>}
        <span class="badge">{get(table.details, 'schemafull') === true ? 'schemafull' : 'schemaless'}</span>
      </header>
      {comment && <p>{comment}</p>}
      {summary && <p><Code text={summary} /></p>}
      {table.fields.length === 0 && table.role !== 'view' && <p class="muted">No fields are defined.</p>}
      <Rows title="Fields" rows={table.fields.map((field) => [field.path, field.type, rulesOf(field)])} />
      <Rows title="Indexes" rows={table.indexes.map((index) => [textAt(index, 'name'), `${list(index, 'cols')} ${textAt(index, 'index')}`])} />
      <Rows title="Events" rows={table.events.map((event) => [textAt(event, 'name'), `WHEN ${textAt(event, 'when')}`, `THEN ${list(event, 'then')}`])} />
      <details>
        <summary>Definition</summary>
        <pre><Code text={table.definitions.map((text) => `${text};`).join('\n')} /></pre>
      </details>
    </article>
  );
}

export function SchemaView({ catalog: { tables, others }, focus }: { catalog: Catalog; focus?: string }) {
  return (
    <div class="view">
      <header class="bar"><h1>Schema</h1><span class="muted">{count(tables.length, 'table')}</span></header>
      {tables.length + others.size === 0 ? (
        <Empty icon={Shapes} title="Nothing is defined yet">
          <p>Tables, fields, indexes and functions show here. Define them <a href={link('query')}>in the query editor</a>.</p>
        </Empty>
      ) : (
        <section class="scroll" aria-label="Definitions" tabIndex={0}>
          <div class="schema">
            {tables.map((table) => <TableCard key={table.name} table={table} focused={table.name === focus} />)}
            {Array.from(others, ([kind, definitions]) => (
              <article key={kind} class="card">
                <header><Shapes /><h2 class="kind">{kind}</h2></header>
                {Array.from(definitions, ([name, text]) => <pre key={name}><Code text={text as string} /></pre>)}
              </article>
            ))}
          </div>
        </section>
      )}
    </div>
  );
}
