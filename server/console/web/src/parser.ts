// The server's parser, which the page borrows so that the two never disagree.
import { decode, get, itemsOf, textAt, type Value } from './value';

/** A syntax error. Its column counts code points, from 1. */
export class Mistake extends Error {
  constructor(message: string, readonly line: number, readonly column: number) {
    super(message);
  }
}

async function ask(route: string, body?: string): Promise<Value> {
  const response = await fetch(`console/${route}`, { method: body === undefined ? 'GET' : 'POST', body });
  if (response.headers.get('Content-Type') !== 'application/cbor') throw new Error(await response.text());
  const answer = decode(await response.arrayBuffer());
  if (!response.ok) throw new Mistake(textAt(answer, 'message'), Number(get(answer, 'line')), Number(get(answer, 'column')));
  return answer;
}

export const countStatements = async (query: string) => Number(await ask('check', query));

/** Reads a literal, and evaluates nothing. */
export const parseValue = (text: string) => ask('value', text);

export async function listFunctions() {
  return (itemsOf(await ask('functions')) as string[][]).map(([name, signature, doc]) => ({ name, signature, doc }));
}
