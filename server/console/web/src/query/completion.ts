import type { Completion, CompletionSource } from '@codemirror/autocomplete';
import { syntaxTree } from '@codemirror/language';
import type { Catalog } from '../catalog';
import { listFunctions } from '../parser';
import { shortIdent } from '../print';
import { keywords } from '../surrealql';

let builtIns: Promise<Completion[]> | undefined;

function loadBuiltIns(): Promise<Completion[]> {
  builtIns ??= listFunctions().then(
    (functions) => functions.map(({ name, signature, doc }) => ({ label: name, detail: signature.slice(name.length), info: doc, boost: -2 })),
    () => {
      builtIns = undefined; // The next keystroke asks again.
      return [];
    },
  );
  return builtIns;
}

function namesIn({ tables, others }: Catalog, query: string): Completion[] {
  const defined = (kind: string, prefix: string) => Array.from(others.get(kind)?.keys() ?? [], (name) => ({ label: prefix + name, boost: 1 }));
  return [
    ...tables.map(({ name, role }) => ({ label: name, apply: shortIdent(name), detail: role, boost: 2 })),
    ...tables.filter(({ name }) => query.includes(name)).flatMap(({ fields }) => fields.map(({ path, type }) => ({ label: path, detail: type, boost: 1 }))),
    ...defined('functions', 'fn::'),
    ...defined('params', '$'),
  ];
}

/** Completes keywords, functions, tables, and the fields of the tables that the query names. */
export function completeFrom(catalog: () => Catalog): CompletionSource {
  return async (context) => {
    const word = context.matchBefore(/[$A-Za-z_][\w:]*/);
    const inText = ['string', 'comment', 'number', 'link'].includes(syntaxTree(context.state).resolveInner(context.pos, -1).name);
    if (inText || (!word && !context.explicit)) return null;
    return {
      from: word?.from ?? context.pos,
      options: [...namesIn(catalog(), context.state.doc.toString()), ...keywords.map((label) => ({ label })), ...(await loadBuiltIns())],
      validFor: /^\$?\w*(::?$|::[\w:]*)?$/,
    };
  };
}
