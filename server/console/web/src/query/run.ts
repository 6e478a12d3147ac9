// Each run has a connection of its own: closing it cancels the query and its live
// queries, and USE cannot move the other views.
import { useEffect, useRef, useState } from 'preact/hooks';
import { type Place, select } from '../catalog';
import { Connection, messageOf, type Notification, type Outcome, ServerError } from '../connection';

export interface Run {
  id: number;
  stage: 'running' | 'listening' | 'done';
  outcomes: Outcome[];
  /** Newest first. */
  notifications: Notification[];
  error?: string;
}

const keptNotifications = 200;
const redrawMilliseconds = 50;

export function useRun(token: string, expire: () => void) {
  const [run, setRun] = useState<Run>();
  const current = useRef<AbortController | undefined>(undefined);
  const stop = () => current.current?.abort();
  useEffect(() => () => current.current?.abort(), []);

  /** Runs the text that prepare returns, and resolves once it has its answer. */
  async function start(place: Place, prepare: () => Promise<string>) {
    stop();
    const { signal } = (current.current = new AbortController());
    const update = (change: Partial<Run>) => current.current?.signal === signal && setRun((last) => last && { ...last, ...change });
    setRun((last) => ({ id: (last?.id ?? 0) + 1, stage: 'running', outcomes: [], notifications: [] }));
    let connection: Connection | undefined;
    try {
      const text = await prepare();
      connection = await Connection.open(token).catch((error) => {
        if (error instanceof ServerError) expire();
        throw error;
      });
      signal.throwIfAborted();
      signal.addEventListener('abort', () => connection?.close());
      gather(connection, (notifications) => update({ notifications }));
      await select(connection, place);
      const outcomes = await connection.run(text);
      if (outcomes.some(({ live }) => live)) {
        update({ outcomes, stage: 'listening' });
        void connection.closed.then(() => update({ stage: 'done' }));
        return;
      }
      update({ outcomes, stage: 'done' });
    } catch (error) {
      update({ stage: 'done', error: signal.aborted ? 'The query was stopped. Statements that had finished are kept.' : messageOf(error) });
    }
    connection?.close();
  }

  return { run, start, stop };
}

/** Shows the latest notifications, no more often than the page can draw them. */
function gather(connection: Connection, show: (notifications: Notification[]) => void) {
  const heard: Notification[] = [];
  let due = false;
  connection.listen((notification) => {
    heard.unshift(notification);
    heard.splice(keptNotifications);
    if (due) return;
    due = true;
    setTimeout(() => {
      due = false;
      show([...heard]);
    }, redrawMilliseconds);
  });
}
