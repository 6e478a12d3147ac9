// Values as the protocol carries them. An int is a bigint and a float a number, so
// that 1 and 1f stay apart, and every other type keeps its CBOR tag.
import * as cbor from 'cborg';

export type Value = null | boolean | string | bigint | number | Uint8Array | Value[] | Fields | Tagged;
export type Fields = Map<string, Value>;
export interface Tagged {
  tag: number;
  value: Value;
}

export const tags = {
  none: 6, table: 7, record: 8, decimal: 10, datetime: 12, duration: 14, uuid: 37, range: 49, included: 50, excluded: 51, file: 55, set: 56,
  Point: 88, LineString: 89, Polygon: 90, MultiPoint: 91, MultiLineString: 92, MultiPolygon: 93, GeometryCollection: 94,
} as const;

export type Kind = keyof typeof tags | 'null' | 'bool' | 'string' | 'int' | 'float' | 'bytes' | 'array' | 'object';

const tagNames = new Map<number, Kind>(Object.entries(tags).map(([name, tag]) => [tag, name as Kind]));
const scalarKinds: Record<string, Kind> = { boolean: 'bool', string: 'string', bigint: 'int', number: 'float' };

export const none: Value = new cbor.Tagged(tags.none, null);

export function kindOf(v: Value): Kind {
  if (v === null) return 'null';
  if (v instanceof Map) return 'object';
  if (v instanceof Uint8Array) return 'bytes';
  if (Array.isArray(v)) return 'array';
  return typeof v === 'object' ? tagNames.get(v.tag)! : scalarKinds[typeof v];
}

/** Returns an object's field, or NONE. */
export function get(v: Value, name: string): Value {
  const field = v instanceof Map ? v.get(name) : undefined;
  return field === undefined ? none : field;
}

export function itemsOf(v: Value): Value[] {
  return Array.isArray(v) ? v : [];
}

export function entriesOf(v: Value): [string, Value][] {
  return v instanceof Map ? [...v] : [];
}

/** Returns a field that holds a string, or ''. */
export function textAt(v: Value, name: string): string {
  const field = get(v, name);
  return typeof field === 'string' ? field : '';
}

export const isRecord = (v: Value) => kindOf(v) === 'record';
export const tableOf = (record: Value) => itemsOf((record as Tagged).value)[0] as string;

class IntsAsBigInts extends cbor.Tokenizer {
  override next() {
    const token = super.next();
    const isInt = token.type === cbor.Type.uint || token.type === cbor.Type.negint;
    return isInt ? new cbor.Token(token.type, BigInt(token.value), token.encodedLength) : token;
  }
}

const decoding = { useMaps: true, allowBigInt: true, tags: cbor.Tagged.preserve(...tagNames.keys()) };

export function decode(data: ArrayBuffer): Value {
  const bytes = new Uint8Array(data);
  return cbor.decode(bytes, { ...decoding, tokenizer: new IntsAsBigInts(bytes, decoding) });
}

export function encode(v: Value) {
  return new Uint8Array(cbor.encode(v, { float64: true, typeEncoders: { number: (n: number) => new cbor.Token(cbor.Type.float, n) } }));
}
