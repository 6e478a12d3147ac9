// RPC over one WebSocket. The official SDK would turn 1f into 1, which an editor must not.
import { print } from './print';
import { decode, encode, get, itemsOf, kindOf, textAt, type Value } from './value';

export class ServerError extends Error {
  constructor(message: string, readonly kind = '') {
    super(message);
  }
}

export const isRefusal = (error: unknown) => error instanceof ServerError && error.kind === 'NotAllowed';
export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** The answer to one statement. */
export interface Outcome {
  value: Value;
  error?: ServerError;
  time: string;
  live: boolean;
}

export interface Notification {
  query: string;
  action: string;
  record: Value;
  result: Value;
  reason: string;
}

export type Variables = Record<string, Value>;

export class Connection {
  readonly closed: Promise<void>;
  private readonly waiting = new Map<Value, (reply: Value) => void>();
  private readonly listeners = new Set<(notification: Notification) => void>();
  private lastID = 0n;

  private constructor(private readonly socket: WebSocket) {
    socket.binaryType = 'arraybuffer';
    socket.addEventListener('message', ({ data }) => this.receive(decode(data)));
    this.closed = new Promise((resolve) => {
      socket.addEventListener('close', () => {
        for (const answer of this.waiting.values()) answer(null);
        resolve();
      });
    });
  }

  /** Connects to the server that sent the page, and signs in with token if there is one. */
  static async open(token?: string): Promise<Connection> {
    const socket = new WebSocket(new URL('rpc', location.href).href.replace(/^http/, 'ws'), 'cbor');
    const connection = new Connection(socket);
    await new Promise((resolve, reject) => {
      socket.addEventListener('open', resolve);
      socket.addEventListener('close', () => reject(new Error('Cannot reach the server. Is it running, and does --allow-origin admit this page?')));
    });
    try {
      if (token) await connection.call('authenticate', token);
    } catch (error) {
      connection.close();
      throw error;
    }
    return connection;
  }

  close() {
    this.socket.close();
  }

  async call(method: string, ...params: Value[]): Promise<Value> {
    const id = ++this.lastID;
    const reply = this.socket.readyState !== WebSocket.OPEN ? null : await new Promise<Value>((resolve) => {
      this.waiting.set(id, resolve);
      this.socket.send(encode(new Map<string, Value>([['id', id], ['method', method], ['params', params]])));
    });
    this.waiting.delete(id);
    if (reply === null) throw new Error('The connection closed before the server answered.');
    const error = get(reply, 'error');
    if (error instanceof Map) throw new ServerError(textAt(error, 'message'), textAt(error, 'kind'));
    return get(reply, 'result');
  }

  async run(text: string, variables: Variables = {}): Promise<Outcome[]> {
    return itemsOf(await this.call('query', text, new Map(Object.entries(variables)))).map((result) => ({
      value: get(result, 'result'),
      error: textAt(result, 'status') === 'OK' ? undefined : new ServerError(textAt(result, 'result'), textAt(result, 'kind')),
      time: textAt(result, 'time'),
      live: textAt(result, 'type') === 'live',
    }));
  }

  /** Returns each statement's value, or throws the first error. */
  async query(text: string, variables?: Variables): Promise<Value[]> {
    return (await this.run(text, variables)).map(({ value, error }) => {
      if (error) throw error;
      return value;
    });
  }

  /** Passes on the notifications of all live queries, until the returned function is called. */
  listen(listener: (notification: Notification) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  private receive(message: Value) {
    const id = get(message, 'id');
    if (kindOf(id) === 'int') {
      this.waiting.get(id)?.(message);
      return;
    }
    const body = get(message, 'result');
    if (!(body instanceof Map)) {
      this.close(); // The server could not tell which request it refused, so its caller would wait for ever.
      return;
    }
    const notification = {
      query: print(get(body, 'id')),
      action: textAt(body, 'action'),
      record: get(body, 'record'),
      result: get(body, 'result'),
      reason: textAt(body, 'reason'),
    };
    for (const listener of this.listeners) listener(notification);
  }
}
