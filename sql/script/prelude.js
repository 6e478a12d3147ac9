// Sets up a script's globals. The host's functions are described in host.go.
// Returns the classes that values are converted to.
(function (host) {
  class Opaque {
    toString() { return host.text(this); }
    toJSON() { return host.text(this); }
    is(other) { return other instanceof this.constructor && host.text(this) === host.text(other); }
  }
  class Duration extends Opaque {
    constructor(text) { super(); host.adopt(this, 'duration', [text]); }
    get value() { return host.text(this); }
  }
  class Uuid extends Opaque {
    constructor(text) { super(); host.adopt(this, 'uuid', [text]); }
    get value() { return host.text(this); }
  }
  class Record extends Opaque {
    constructor(table, key) { super(); host.adopt(this, 'record', [table, key]); }
    get tb() { return host.part(this, 0); }
    get id() { return host.part(this, 1); }
  }
  class File extends Opaque {
    constructor(bucket, key) { super(); host.adopt(this, 'file', [bucket, key]); }
    get bucket() { return host.part(this, 0); }
    get key() { return host.part(this, 1); }
  }

  class Query {
    constructor(text, variables) { this.text = text; this.variables = { ...variables }; }
    bind(name, value) { this.variables[name] = value; }
    toString() { return this.text; }
  }
  const functionsUnder = (path) => new Proxy(function () {}, {
    get: (_, name) => (typeof name === 'string' && name !== 'then' ? functionsUnder([...path, name]) : undefined),
    apply: (_, __, args) => host.call(path.join('::'), [...args]),
  });
  const surrealdb = {
    Query,
    functions: functionsUnder([]),
    query: async (query, variables) => host.query(String(query), { ...query.variables, ...variables }),
    value: async (expression) => host.query(String(expression), {}),
  };

  class Headers {
    #byName = new Map();
    constructor(init = []) {
      for (const [name, text] of init[Symbol.iterator] ? init : Object.entries(init)) this.append(name, text);
    }
    append(name, text) { this.set(name, this.has(name) ? `${this.get(name)}, ${text}` : text); }
    set(name, text) { this.#byName.set(name.toLowerCase(), String(text)); }
    get(name) { return this.#byName.get(name.toLowerCase()) ?? null; }
    has(name) { return this.#byName.has(name.toLowerCase()); }
    delete(name) { this.#byName.delete(name.toLowerCase()); }
    entries() { return [...this.#byName].sort(([a], [b]) => (a < b ? -1 : 1)); }
    keys() { return this.entries().map(([name]) => name); }
    values() { return this.entries().map(([, text]) => text); }
    forEach(visit) { for (const [name, text] of this) visit(text, name, this); }
    [Symbol.iterator]() { return this.entries()[Symbol.iterator](); }
  }
  const bodies = new WeakMap();
  const bufferOf = (body) => {
    if (body instanceof ArrayBuffer) return body;
    if (ArrayBuffer.isView(body)) return body.buffer.slice(body.byteOffset, body.byteOffset + body.byteLength);
    return host.encode(String(body ?? ''));
  };
  class Message {
    constructor(body, headers) {
      bodies.set(this, bufferOf(body));
      this.headers = new Headers(headers);
      if (typeof body === 'string' && !this.headers.has('content-type')) {
        this.headers.set('content-type', 'text/plain;charset=UTF-8');
      }
    }
    async arrayBuffer() { return bodies.get(this); }
    async text() { return host.decode(bodies.get(this)); }
    async json() { return JSON.parse(await this.text()); }
  }
  class Request extends Message {
    constructor(resource, options = {}) {
      const base = resource instanceof Request ? resource : { url: String(resource), method: 'GET' };
      super(options.body ?? bodies.get(base), options.headers ?? base.headers);
      if ((options.redirect ?? 'follow') !== 'follow') throw new TypeError("redirect must be 'follow'");
      this.url = base.url;
      this.method = (options.method ?? base.method).toUpperCase();
    }
    clone() { return new Request(this); }
  }
  class Response extends Message {
    constructor(body, { status = 200, statusText = '', headers, url = '' } = {}) {
      super(body, headers);
      Object.assign(this, { status, statusText, url, ok: status >= 200 && status < 300 });
    }
    clone() { return new Response(bodies.get(this), this); }
  }
  async function fetch(resource, options) {
    const request = new Request(resource, options);
    const [status, statusText, url, headers, body] =
      await host.send(request.method, request.url, request.headers.entries(), bodies.get(request));
    return new Response(body, { status, statusText, headers, url });
  }

  // The numbers are the levels of the server's log.
  const logger = (level) => (...parts) => host.log(level, parts.map(String).join(' '));
  const console = { trace: logger(-4), debug: logger(-4), log: logger(0), info: logger(0), warn: logger(4), error: logger(8) };

  Object.assign(globalThis, { Duration, File, Record, Uuid, surrealdb, Headers, Request, Response, fetch, console });
  return { Date, Uint8Array, Duration, File, Record, Uuid, Opaque };
})
