import type { EditorView } from '@codemirror/view';
import { CircleAlert, ListTree, LoaderCircle, Play, Square, SquareTerminal } from 'lucide-preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Catalog } from '../catalog';
import { countStatements } from '../parser';
import { statementAt } from '../surrealql';
import { Alert, Empty } from '../ui';
import { completeFrom } from './completion';
import { createEditor } from './editor';
import { examples } from './examples';
import { Results } from './results';
import { useRun } from './run';

const draftKey = 'varo.draft';
const keptQueries = 30;
const modifier = /Mac|iP/.test(navigator.userAgent) ? '⌘' : 'Ctrl';

async function explaining(statement: string): Promise<string> {
  // A second statement would be run, and not explained.
  if ((await countStatements(statement)) !== 1) throw new Error('Put the cursor in the one statement to explain.');
  return `EXPLAIN FORMAT JSON ${statement}`;
}

interface Props {
  hidden: boolean;
  token: string;
  catalog: Catalog;
  /** Called after a query, which may have changed the schema. */
  ran: () => void;
  expire: () => void;
}

export function QueryView({ hidden, token, catalog, ran, expire }: Props) {
  const host = useRef<HTMLDivElement>(null);
  const editor = useRef<EditorView | undefined>(undefined);
  const [problem, setProblem] = useState<string>();
  const [recent, setRecent] = useState<string[]>([]);
  const { run, start, stop } = useRun(token, expire);

  function execute() {
    const { doc, selection } = editor.current!.state;
    const text = selection.main.empty ? doc.toString() : doc.sliceString(selection.main.from, selection.main.to);
    if (!text.trim()) return;
    setRecent([text, ...recent.filter((other) => other !== text)].slice(0, keptQueries));
    void start(catalog, async () => text).then(ran);
  }

  function explain() {
    const { doc, selection } = editor.current!.state;
    void start(catalog, () => explaining(statementAt(doc.toString(), selection.main.head)));
  }

  function load(text: string) {
    const view = editor.current!;
    view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: text }, selection: { anchor: text.length } });
    view.focus();
  }

  // The editor outlives each render, and so looks here for the newest of these.
  const latest = useRef({ catalog, execute, explain });
  useEffect(() => {
    latest.current = { catalog, execute, explain };
  });

  useEffect(() => {
    const view = createEditor(host.current!, {
      text: sessionStorage.getItem(draftKey) ?? '',
      complete: completeFrom(() => latest.current.catalog),
      run: () => latest.current.execute(),
      explain: () => latest.current.explain(),
      changed: (text) => sessionStorage.setItem(draftKey, text),
      checked: setProblem,
    });
    editor.current = view;
    view.focus();
    return () => view.destroy();
  }, []);

  return (
    <div class="view" hidden={hidden}>
      <header class="bar">
        <h1>Query</h1>
        <span class="spacer" />
        <select class="recent" aria-label="Open a recent query or an example" value="" onChange={({ currentTarget: list }) => {
          load(list.value);
          list.value = '';
        }}>
          <option value="" disabled>Open…</option>
          {recent.length > 0 && <optgroup label="Recent">{recent.map((text) => <option key={text} value={text}>{text.slice(0, 80)}</option>)}</optgroup>}
          <optgroup label="Examples">{examples.map(({ title, text }) => <option key={title} value={text}>{title}</option>)}</optgroup>
        </select>
        <button type="button" title={`Show the plan of the statement at the cursor, without running it (${modifier}+Shift+Enter)`} onClick={explain}>
          <ListTree />Explain
        </button>
        {run && run.stage !== 'done' && <button type="button" onClick={stop}><Square />Stop</button>}
        <button type="button" class="primary" title="Run the selection, or else everything" onClick={execute}>
          <Play />Run<kbd aria-hidden="true">{modifier} ↵</kbd>
        </button>
      </header>
      <div class="editor">
        <div ref={host} />
        <output class="problem">{problem && <><CircleAlert />{problem}</>}</output>
      </div>
      {!run ? (
        <Empty icon={SquareTerminal} title="Results show here">
          {catalog.database === undefined ? (
            <p>There is no database yet. Create one with <code>USE NS main DB main</code>.</p>
          ) : (
            <>
              <p>Write a query and press {modifier}+Enter, or start from an example.</p>
              <div class="actions">{examples.map(({ title, text }) => <button key={title} type="button" onClick={() => load(text)}>{title}</button>)}</div>
            </>
          )}
        </Empty>
      ) : run.stage === 'running' ? (
        <output class="running"><LoaderCircle />Running…</output>
      ) : run.outcomes.length === 0 ? (
        <Alert message={run.error ?? 'The query has no statements.'} />
      ) : (
        <Results key={run.id} run={run} />
      )}
    </div>
  );
}
