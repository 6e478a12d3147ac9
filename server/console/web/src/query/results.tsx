import { Check, CircleAlert, Download, Inbox, Radio } from 'lucide-preact';
import { useMemo, useState } from 'preact/hooks';
import type { Notification, Outcome } from '../connection';
import { columnsOf, Grid } from '../grid';
import { count, print, printJSON } from '../print';
import { Code } from '../surrealql';
import { Alert, Choice, Empty, IconButton, Pager, pageRows } from '../ui';
import { kindOf, type Value } from '../value';
import { Graph } from './graph';
import { isPlan, Plan } from './plan';
import type { Run } from './run';

type Format = 'Plan' | 'Table' | 'SurrealQL' | 'JSON' | 'Graph';

const maxShownCharacters = 100_000;

function Rows({ value }: { value: Value }) {
  const [page, setPage] = useState(0);
  const items = Array.isArray(value) ? value : [value];
  if (items.length === 0) return <Empty icon={Inbox} title="No rows"><p>The statement ran, and returned an empty list.</p></Empty>;
  const rows = items.slice(page * pageRows, (page + 1) * pageRows).map((item) => (item instanceof Map ? item : new Map([['value', item]])));
  return (
    <>
      <Grid label="Rows" columns={columnsOf(rows)} rows={rows} />
      {items.length > pageRows && <Pager page={page} shown={rows.length} total={items.length} more={(page + 1) * pageRows < items.length} turn={setPage} />}
    </>
  );
}

function Text({ value, write }: { value: Value; write: (v: Value, indent: string) => string }) {
  const text = useMemo(() => write(value, ''), [value, write]);
  return (
    <section class="scroll" aria-label="Result" tabIndex={0}>
      <pre class="result"><Code text={text.slice(0, maxShownCharacters)} /></pre>
      {text.length > maxShownCharacters && <p class="note">This is only the start. Download the result to see all of it.</p>}
    </section>
  );
}

function download(value: Value) {
  const href = URL.createObjectURL(new Blob([printJSON(value), '\n'], { type: 'application/json' }));
  Object.assign(document.createElement('a'), { href, download: 'result.json' }).click();
  URL.revokeObjectURL(href);
}

function Formatted({ value, format }: { value: Value; format: Format }) {
  if (kindOf(value) === 'none') return <Empty icon={Check} title="Done"><p>The statement ran, and returned no value.</p></Empty>;
  switch (format) {
    case 'Plan': return <Plan steps={value as Value[]} />;
    case 'Table': return <Rows value={value} />;
    case 'SurrealQL': return <Text value={value} write={print} />;
    case 'JSON': return <Text value={value} write={printJSON} />;
    case 'Graph': return <Graph value={value} />;
  }
}

const changeRow = ({ action, record, result, reason }: Notification) =>
  new Map<string, Value>([['id', record], ['action', action], ['result', reason || result]]);

/** Picks the first statement that failed for a reason of its own, or else the last with something to show. */
function mostTelling(outcomes: Outcome[]): number {
  const candidates = [
    outcomes.findIndex(({ error }) => error && error.kind !== 'Query'),
    outcomes.findIndex(({ error }) => error),
    outcomes.findLastIndex(({ value }) => kindOf(value) !== 'none'),
  ];
  return candidates.find((i) => i >= 0) ?? outcomes.length - 1;
}

export function Results({ run: { outcomes, notifications, stage } }: { run: Run }) {
  const [chosen, setChosen] = useState(mostTelling(outcomes));
  const [wanted, setWanted] = useState<Format>();
  const { error, live, time, value: answer } = outcomes[chosen];
  const value = useMemo(() => (live ? notifications.filter(({ query }) => query === print(answer)).map(changeRow) : answer), [live, notifications, answer]);
  const formats: Format[] = isPlan(value) ? ['Plan', 'SurrealQL', 'JSON'] : ['Table', 'SurrealQL', 'JSON', 'Graph'];
  const format = formats.find((name) => name === wanted) ?? (Array.isArray(value) ? formats[0] : 'SurrealQL');
  const size = Array.isArray(value) ? count(value.length, live ? 'change' : isPlan(value) ? 'step' : 'row') : error ? 'Failed' : kindOf(value);

  return (
    <section class="view" aria-label="Results">
      <header class="bar results">
        {outcomes.length > 1 && (
          <Choice label="Statement" chosen={chosen} choose={setChosen} options={outcomes.map((outcome, key) => ({
            key,
            text: outcome.error ? <span class="failed"><CircleAlert />{key + 1}<span class="unseen"> failed</span></span> : key + 1,
          }))} />
        )}
        <output class="muted">{size} · {live ? (stage === 'listening' ? 'listening' : 'stopped') : time.replace(/(\.\d\d)\d+/, '$1')}</output>
        <span class="spacer" />
        {!error && <Choice label="Format" options={formats.map((key) => ({ key, text: key }))} chosen={format} choose={setWanted} />}
        {!error && <IconButton icon={Download} label="Download as JSON" onClick={() => download(value)} />}
      </header>
      {error ? (
        <Alert message={error.message} />
      ) : live && stage === 'listening' && (value as Value[]).length === 0 ? (
        <Empty icon={Radio} title="Waiting for changes"><p>Each one shows here as soon as it commits.</p></Empty>
      ) : (
        <Formatted key={chosen} value={value} format={format} />
      )}
    </section>
  );
}
