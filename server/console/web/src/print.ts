// Writes values as SurrealQL that reads back as the same value, or as JSON.
import { type Fields, itemsOf, kindOf, type Tagged, tags, type Value } from './value';

const escapes: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

function quote(text: string, mark: string): string {
  const escaped = text.replace(/[\\'`\p{Cc}]/gu, (c) => {
    if (c === '\\' || c === mark) return `\\${c}`;
    return c === "'" || c === '`' ? c : (escapes[c] ?? `\\u{${c.charCodeAt(0).toString(16)}}`);
  });
  return mark + escaped + mark;
}

/** Writes a name so that it stays a name anywhere in a query. */
export const ident = (name: string) => quote(name, '`');
export const quoted = (text: string) => quote(text, "'");

const valueWords = /^(none|null|true|false|nan|infinity|rand|function|if|select|create|update|upsert|delete|insert|relate|define|remove|alter|rebuild|info|return|let|for|throw|break|continue|sleep|explain)$/i;
const isBare = (name: string) => /^[A-Za-z]\w*$/.test(name) && !valueWords.test(name);

/** Is ident for people: it quotes only where it must. */
export const shortIdent = (name: string) => (isBare(name) ? name : ident(name));

const hex = (bytes: Uint8Array) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');

function datetime([seconds, nanoseconds]: bigint[]): string {
  // Date does not reach every year, but the calendar repeats each 400.
  const cycle = 146097n * 86400n;
  const cycles = seconds / cycle;
  const iso = new Date(Number(seconds % cycle) * 1000).toISOString();
  const year = Number(iso.slice(0, 4)) + 400 * Number(cycles);
  const sign = year < 0 ? '-' : year > 9999 ? '+' : '';
  const fraction = `.${String(nanoseconds).padStart(9, '0')}`.replace(/\.?(000)+$/, '');
  return `${sign}${String(Math.abs(year)).padStart(4, '0')}${iso.slice(4, 19)}${fraction}Z`;
}

const second = 1_000_000_000n;
const units = Object.entries({
  y: 365n * 86400n * second, w: 7n * 86400n * second, d: 86400n * second, h: 3600n * second, m: 60n * second,
  s: second, ms: 1_000_000n, µs: 1000n, ns: 1n,
});

function duration([seconds = 0n, nanoseconds = 0n]: bigint[]): string {
  let rest = seconds * second + nanoseconds;
  let text = '';
  for (const [unit, size] of units) {
    if (rest >= size) text += `${rest / size}${unit}`;
    rest %= size;
  }
  return text || '0ns';
}

function recordKey(key: Value): string {
  if (typeof key === 'string') return /^\w+$/.test(key) && /[A-Za-z]/.test(key) && !/^(nan|infinity)$/i.test(key) ? key : ident(key);
  return kindOf(key) === 'range' ? range(key as Tagged, recordKey) : print(key);
}

function range({ value }: Tagged, write: (v: Value) => string): string {
  const [from, to] = value as (Tagged | null)[];
  const start = from ? write(from.value) + (from.tag === tags.excluded ? '>' : '') : '';
  return `${start}..${to ? (to.tag === tags.included ? '=' : '') + write(to.value) : ''}`;
}

function coordinates(v: Value): Value {
  return typeof v === 'number' ? v : itemsOf((v as Tagged).value).map(coordinates);
}

function geoJSON(v: Tagged): Fields {
  const parts: [string, Value] = v.tag === tags.GeometryCollection
    ? ['geometries', itemsOf(v.value).map((part) => geoJSON(part as Tagged))]
    : ['coordinates', coordinates(v)];
  return new Map([['type', kindOf(v)], parts]);
}

/** Returns the text that a cast turns back into v, for the kinds that have one. */
export function plain(v: Value): string | undefined {
  const inner = (v as Tagged | null)?.value;
  switch (kindOf(v)) {
    case 'float':
      return Object.is(v, -0) ? '-0' : String(v);
    case 'string': case 'int': case 'bool':
      return String(v);
    case 'decimal':
      return inner as string;
    case 'datetime':
      return datetime(inner as bigint[]);
    case 'duration':
      return duration(inner as bigint[]);
    case 'uuid':
      return hex(inner as Uint8Array).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
    case 'record': {
      const [table, key] = inner as [string, Value];
      return `${shortIdent(table)}:${recordKey(key)}`;
    }
  }
  return undefined;
}

/** Puts items on one line, or with an indent on several if they do not fit. */
function enclose(open: string, items: string[], close: string, indent?: string): string {
  const line = items.join(', ');
  if (indent === undefined || (line.length <= 60 && !line.includes('\n'))) {
    return open === '{' && line ? `{ ${line} }` : open + line + close;
  }
  return `${open}\n${indent}  ${items.join(`,\n${indent}  `)}\n${indent}${close}`;
}

/** Writes SurrealQL, on one line unless it is given an indent. */
export function print(v: Value, indent?: string): string {
  const child = (item: Value) => print(item, indent === undefined ? indent : `${indent}  `);
  const inner = (v as Tagged | null)?.value as Value;
  const text = plain(v) ?? '';
  switch (kindOf(v)) {
    case 'none': return 'NONE';
    case 'null': return 'NULL';
    case 'string': return quoted(text);
    case 'float': return Number.isFinite(v) ? `${text}f` : text;
    case 'decimal': return `${text}dec`;
    case 'datetime': return `d'${text}'`;
    case 'uuid': return `u'${text}'`;
    case 'bool': case 'int': case 'duration': case 'record': return text;
    case 'bytes': return `b'${hex(v as Uint8Array).toUpperCase()}'`;
    case 'table': return shortIdent(inner as string);
    case 'file': return `f'${(inner as string[]).map((part) => part.replace(/[^\w./-]/gu, '\\$&')).join(':')}'`;
    case 'range': return range(v as Tagged, (end) => (kindOf(end) === 'record' ? `(${print(end)})` : print(end)));
    case 'array': return enclose('[', itemsOf(v).map(child), ']', indent);
    case 'set': return `{${itemsOf(inner).map(child).join(', ')}${itemsOf(inner).length < 2 ? ',' : ''}}`;
    case 'object':
      return enclose('{', Array.from(v as Fields, ([name, field]) => `${isBare(name) ? name : quoted(name)}: ${child(field)}`), '}', indent);
    case 'Point': return `(${itemsOf(inner).map(child).join(', ')})`;
    default: return print(geoJSON(v as Tagged), indent);
  }
}

/** Writes indented JSON. Ints keep all their digits. */
export function printJSON(v: Value, indent = ''): string {
  const child = (item: Value) => printJSON(item, `${indent}  `);
  switch (kindOf(v)) {
    case 'none': case 'null': return 'null';
    case 'int': return String(v);
    case 'bool': case 'float': return JSON.stringify(v);
    case 'bytes': return `[${(v as Uint8Array).join(', ')}]`;
    case 'array': return enclose('[', itemsOf(v).map(child), ']', indent);
    case 'set': return printJSON((v as Tagged).value, indent);
    case 'object':
      return enclose('{', Array.from(v as Fields, ([name, field]) => `${JSON.stringify(name)}: ${child(field)}`), '}', indent);
  }
  return (v as Tagged).tag >= tags.Point ? printJSON(geoJSON(v as Tagged), indent) : JSON.stringify(plain(v) ?? print(v));
}

export const count = (n: number, noun: string) => `${n.toLocaleString('en')} ${noun}${n === 1 ? '' : 's'}`;
