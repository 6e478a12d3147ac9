// Keeps a page of a table, and its count, in step with the store.
import { useEffect, useRef, useState } from 'preact/hooks';
import { type Connection, messageOf, type Variables } from '../connection';
import { ident, print } from '../print';
import type { Value } from '../value';

const minPauseMilliseconds = 100;
const markMilliseconds = 1500;
const maxMarks = 1000;

/**
 * Runs a query, and again whenever version changes. It then rests four times as long
 * as the query took, so that a busy table does not keep the server busy too.
 */
export function useAnswer(connection: Connection, text: string, variables: Variables, version: number) {
  const [state, setState] = useState<{ value?: Value; error?: string }>({});
  const wake = useRef(() => {});
  useEffect(() => {
    let [ended, stale, busy] = [false, false, false];
    wake.current = async () => {
      stale = true;
      if (busy) return;
      busy = true;
      while (stale) {
        stale = false;
        const began = performance.now();
        const next = await connection.query(text, variables).then(([value]) => ({ value }), (error) => ({ error: messageOf(error) }));
        if (ended) return;
        setState(next);
        await new Promise((resolve) => setTimeout(resolve, Math.max(minPauseMilliseconds, 4 * (performance.now() - began))));
      }
      busy = false;
    };
    return () => {
      [ended, stale] = [true, false];
    };
  }, [connection, text, variables]);
  useEffect(() => wake.current(), [connection, text, variables, version]);
  return state;
}

interface Changes {
  /** Grows with each change, and once the live query has started. */
  version: number;
  changed: Set<string>;
  /** Why changes are not being heard. */
  stopped?: string;
}

export function useChanges(connection: Connection, table: string, enabled: boolean): Changes {
  const [state, setState] = useState<Changes>({ version: 0, changed: new Set() });
  useEffect(() => {
    if (!enabled) return undefined;
    let id = '';
    let changed = new Set<string>();
    let redraw: number | undefined;
    let unmark: number | undefined;
    const report = (stopped?: string) => setState(({ version }) => ({ version: version + 1, changed, stopped }));
    const unlisten = connection.listen(({ query, action, record, reason }) => {
      if (query !== id) return;
      if (action === 'KILLED') {
        clearTimeout(redraw);
        report(reason || 'the live query was killed');
        return;
      }
      if (changed.size < maxMarks) changed.add(print(record));
      redraw ??= window.setTimeout(() => {
        report();
        [redraw, changed] = [undefined, new Set()];
        clearTimeout(unmark);
        unmark = window.setTimeout(() => setState((last) => ({ ...last, changed: new Set() })), markMilliseconds);
      }, minPauseMilliseconds / 2);
    });
    const started = connection.query(`LIVE SELECT id FROM ${ident(table)}`);
    started.then(([uuid]) => {
      id = print(uuid);
      report();
    }, (error) => report(messageOf(error)));
    return () => {
      unlisten();
      clearTimeout(redraw);
      // This fails only where the live query has ended already.
      started.then(([uuid]) => connection.call('kill', uuid)).catch(() => {});
    };
  }, [connection, table, enabled]);
  return state;
}
