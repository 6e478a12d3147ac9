// The queries of the table browser. A name goes into one quoted, and all else as a variable.
import type { Table } from '../catalog';
import type { Variables } from '../connection';
import type { Sort } from '../grid';
import { parseValue } from '../parser';
import { ident, plain, print, quoted } from '../print';
import { pageRows } from '../ui';
import { get, kindOf, type Value } from '../value';

/** The types that are typed as plain text and cast, and then that of a SurrealQL literal. */
export const inputTypes = ['string', 'int', 'float', 'decimal', 'bool', 'datetime', 'duration', 'uuid', 'record', 'literal'] as const;
export type InputType = (typeof inputTypes)[number];

/** A value as the user types it. */
export interface Input {
  type: InputType;
  text: string;
}

export function inputFor(v: Value): Input {
  const type = inputTypes.find((name) => name === kindOf(v));
  // A text box would turn a carriage return into a line feed.
  return type && !plain(v)!.includes('\r') ? { type, text: plain(v)! } : { type: 'literal', text: print(v, '') };
}

/** Returns the type that suits a field, going by its definition and else by a record. */
export function inputTypeOf(table: Table, sample: Value, field: string): InputType {
  const declared = table.fields.find(({ name }) => name === field)?.type.replace(/\b(none|null) \| | \| (none|null)\b/g, '').replace(/^record<.*>$/, 'record');
  if (declared && declared !== 'any') return inputTypes.find((name) => name === declared) ?? 'literal';
  const seen = get(sample, field);
  return seen === null || kindOf(seen) === 'none' ? 'string' : inputFor(seen).type;
}

/** Adds an input to variables, and returns the expression that stands for it. */
async function bind(variables: Variables, field: string, { type, text }: Input): Promise<string> {
  const name = `v${Object.keys(variables).length}`;
  if (type !== 'literal') {
    variables[name] = type === 'string' ? text : text.trim();
    return `<${type}> $${name}`;
  }
  variables[name] = await parseValue(text.trim() || 'NONE').catch((error: Error) => {
    throw new Error(`${field}: ${error.message}. Text needs quotes, or the type string.`);
  });
  return `$${name}`;
}

export const operators = ['contains', '=', '!=', '<', '<=', '>', '>='] as const;

export interface Filter {
  /** Unset for any field. */
  field?: string;
  operator: (typeof operators)[number];
  input: Input;
}

export interface Condition {
  where: string;
  variables: Variables;
}

export const everything: Condition = { where: '', variables: {} };

export async function conditionFor({ field, operator, input }: Filter): Promise<Condition> {
  if (field === undefined || operator === 'contains') {
    const values = field === undefined ? 'object::values($this)' : `[${ident(field)}]`;
    return {
      where: `WHERE ${values}.any(|$v| $v != NONE AND string::contains(string::lowercase(<string> $v), $text))`,
      variables: { text: input.text.toLowerCase() },
    };
  }
  // Numbers compare across their types, so a whole-number field can be set against 2.5.
  const variables = {};
  const operand = await bind(variables, field, input.type === 'int' ? { ...input, type: 'decimal' } : input);
  return { where: `WHERE ${ident(field)} ${operator} ${operand}`, variables };
}

/** Selects one row more than a page, which tells whether another follows. */
export function pageQuery(table: string, { where }: Condition, sort: Sort, page: number): string {
  const order = [...new Set([sort.field, 'id'])].map((field) => ident(field) + (sort.descending ? ' DESC' : '')).join(', ');
  return `SELECT * FROM ${ident(table)} ${where} ORDER BY ${order} LIMIT ${pageRows + 1} START ${page * pageRows}`;
}

export const countQuery = (table: string, { where }: Condition) => `SELECT count() FROM ${ident(table)} ${where} GROUP ALL`;

/** Writes only the given fields, so the others keep their types and anyone else's changes. */
export async function saveQuery(table: Table, id: Value | undefined, inputs: Map<string, Input>): Promise<[string, Variables]> {
  const variables: Variables = id === undefined ? {} : { id };
  const parts = [];
  for (const [field, input] of inputs) {
    const expression = await bind(variables, field, input);
    parts.push(id === undefined ? `${quoted(field)}: ${expression}` : `${ident(field)} = ${expression}`);
  }
  const text = id === undefined
    ? `INSERT ${table.role === 'relation' ? 'RELATION ' : ''}INTO ${ident(table.name)} { ${parts.join(', ')} }`
    : `UPDATE $id SET ${parts.join(', ')}`;
  return [text, variables];
}
