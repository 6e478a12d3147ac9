import { Inbox, Plus, SearchX, Shapes } from 'lucide-preact';
import { useState } from 'preact/hooks';
import type { Table } from '../catalog';
import type { Connection } from '../connection';
import { columnsOf, Grid, type Sort } from '../grid';
import { count } from '../print';
import { link } from '../route';
import { Alert, Empty, Pager, pageRows } from '../ui';
import { entriesOf, type Fields, get, itemsOf, type Value } from '../value';
import { FilterBar } from './filter';
import { countQuery, everything, inputTypeOf, pageQuery } from './queries';
import { RecordForm } from './record';
import { useAnswer, useChanges } from './rows';

export function TableView({ connection, offline, table }: { connection: Connection; offline: boolean; table: Table }) {
  const [condition, setCondition] = useState(everything);
  const [sort, setSort] = useState<Sort>({ field: 'id', descending: false });
  const [page, setPage] = useState(0);
  const [live, setLive] = useState(true);
  const [editing, setEditing] = useState<{ row?: Value; opener: Element | null }>();
  const [edits, setEdits] = useState(0);

  const { version, changed, stopped } = useChanges(connection, table.name, live);
  const answer = useAnswer(connection, pageQuery(table.name, condition, sort, page), condition.variables, version + edits);
  const counted = useAnswer(connection, countQuery(table.name, condition), condition.variables, version + edits).value;

  const found = itemsOf(answer.value ?? []);
  const rows = found.slice(0, pageRows);
  const total = counted === undefined ? undefined : itemsOf(counted).reduce((sum: number, group) => sum + Number(get(group, 'count')), 0);
  // The filter and the form still know the fields when no record matches.
  const [sample] = useState<Fields>(new Map());
  for (const [name, value] of rows.flatMap(entriesOf)) sample.set(name, value ?? sample.get(name) ?? null);
  const ends = table.role === 'relation' ? ['in', 'out'] : [];
  const declared = ['id', ...ends, ...table.fields.flatMap(({ name }) => name ?? [])];
  const columns = columnsOf([sample], declared);
  const typeOf = (field: string) => (field === 'id' || ends.includes(field) ? 'record' : inputTypeOf(table, sample, field));
  const listening = live && !stopped && !offline;

  const edit = (row?: Value) => setEditing({ row, opener: document.activeElement });
  function closeForm() {
    setEditing(undefined);
    setEdits(edits + 1);
    requestAnimationFrame(() => (editing?.opener as HTMLElement | null)?.focus());
  }

  function sortBy(field: string) {
    setSort({ field, descending: sort.field === field && !sort.descending });
    setPage(0);
  }

  return (
    <div class="view">
      <header class="bar">
        <h1>{table.name}</h1>
        {table.role !== 'table' && <span class="badge">{table.role}</span>}
        <span class="muted">{total !== undefined && count(total, condition === everything ? 'record' : 'matching record')}</span>
        <span class="spacer" />
        <button type="button" title={live ? 'Stop following changes' : 'Follow changes'} onClick={() => setLive(!live)}>
          <span class={listening ? 'dot on' : 'dot'} />{listening ? 'Live' : live ? 'Stopped' : 'Paused'}
        </button>
        <a class="button" href={link('schema', table.name)}><Shapes />Schema</a>
        {table.role !== 'view' && <button type="button" class="primary" onClick={() => edit()}><Plus />New record</button>}
      </header>
      <FilterBar columns={columns} typeOf={typeOf} apply={(next) => {
        setCondition(next);
        setPage(0);
      }} />
      {!offline && <Alert message={answer.error ?? (live && stopped ? `Live updates have stopped: ${stopped}` : undefined)} />}
      {rows.length > 0 ? (
        <>
          <Grid label="Records" columns={columnsOf(rows, declared)} rows={rows} sort={sort} sortBy={sortBy} open={edit} changed={changed} />
          <Pager page={page} shown={rows.length} total={total} more={found.length > pageRows} turn={setPage} />
        </>
      ) : answer.value === undefined ? null : page > 0 ? (
        <Empty icon={Inbox} title="This page is now empty"><button type="button" onClick={() => setPage(0)}>Go to the first page</button></Empty>
      ) : condition !== everything ? (
        <Empty icon={SearchX} title="No record matches"><p>Try another field or value, or clear the filter.</p></Empty>
      ) : (
        <Empty icon={Inbox} title="No records yet"><p>They show here as soon as they are written, from this page or from anywhere else.</p></Empty>
      )}
      {editing && <RecordForm connection={connection} table={table} columns={columns} typeOf={typeOf} row={editing.row} close={closeForm} />}
    </div>
  );
}
