// Signing in, and staying connected. The token lasts as long as the tab.
import { useCallback, useEffect, useState } from 'preact/hooks';
import type { Place } from './catalog';
import { Connection, isRefusal, messageOf, ServerError } from './connection';
import { get, textAt, type Value } from './value';

export interface Session {
  connection: Connection;
  /** Both are empty on a server that asks for no sign-in. */
  token: string;
  user: string;
  home: Place;
}

export type SessionState =
  | { stage: 'starting' }
  | { stage: 'signed out'; why?: string }
  | { stage: 'signed in'; session: Session; offline: boolean };

const tokenKey = 'varo.token';
const retryMilliseconds = 1000;

async function resume(token: string): Promise<Session> {
  const connection = await Connection.open(token);
  try {
    // A guest may run queries too, but only the server that is open to all shows its root.
    const [claims] = await connection.query(token ? '$token' : 'INFO FOR ROOT');
    const home = { namespace: textAt(claims, 'NS') || undefined, database: textAt(claims, 'DB') || undefined };
    return { connection, token, user: textAt(claims, 'ID'), home };
  } catch (error) {
    connection.close();
    throw error;
  }
}

export function useSession() {
  const [state, setState] = useState<SessionState>({ stage: 'starting' });
  const [token, setToken] = useState<{ text: string } | undefined>({ text: sessionStorage.getItem(tokenKey) ?? '' });

  const signOut = useCallback((why?: string) => {
    sessionStorage.clear();
    setToken(undefined);
    setState({ stage: 'signed out', why });
  }, []);

  const expire = useCallback(() => {
    sessionStorage.removeItem(tokenKey);
    setToken(undefined);
    setState({ stage: 'signed out', why: 'Your session has ended. Sign in again.' });
  }, []);

  useEffect(() => {
    if (!token) return undefined;
    const ended = new AbortController();
    async function stayConnected(text: string) {
      for (let wasConnected = false; !ended.signal.aborted; ) {
        try {
          const session = await resume(text);
          const close = () => session.connection.close();
          if (ended.signal.aborted) return close();
          ended.signal.addEventListener('abort', close);
          setState({ stage: 'signed in', session, offline: false });
          wasConnected = true;
          await session.connection.closed;
          if (!ended.signal.aborted) setState({ stage: 'signed in', session, offline: true });
        } catch (error) {
          if (text && error instanceof ServerError) return expire();
          if (isRefusal(error) || !wasConnected) return setState({ stage: 'signed out', why: isRefusal(error) ? undefined : messageOf(error) });
        }
        await new Promise((resolve) => setTimeout(resolve, retryMilliseconds));
      }
    }
    void stayConnected(token.text);
    return () => ended.abort();
  }, [token, expire]);

  async function signIn(credentials: Map<string, Value>) {
    const connection = await Connection.open();
    const answer = await connection.call('signin', credentials).finally(() => connection.close());
    const text = (answer instanceof Map ? get(answer, 'access') : answer) as string;
    sessionStorage.setItem(tokenKey, text);
    setToken({ text });
  }

  return { state, signIn, signOut, expire };
}
