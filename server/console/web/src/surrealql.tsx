// Highlighting, for the editor and for code that is only shown.
import { StreamLanguage, type StringStream } from '@codemirror/language';
import { highlightCode, tagHighlighter, tags } from '@lezer/highlight';
import type { ComponentChild } from 'preact';
import { useMemo } from 'preact/hooks';

export const keywords = `ACCESS AFTER ALGORITHM ALL ALLINSIDE ALTER ALWAYS ANALYZE ANALYZER AND ANY ANYINSIDE API AS ASC ASSERT ASYNC AT
  AUTHENTICATE BEFORE BEGIN BM25 BREAK BUCKET BY CANCEL CASCADE CHANGEFEED CHANGES COLLATE COLUMNS COMMENT COMMIT COMPUTED CONCURRENTLY CONFIG
  CONTAINS CONTAINSALL CONTAINSANY CONTAINSNONE CONTAINSNOT CONTENT CONTINUE COUNT CREATE DATABASE DB DEFAULT DEFINE DELETE DESC DIFF DIMENSION
  DIST DROP DUPLICATE DURATION ELSE END ENFORCED EVENT EXISTS EXPLAIN FETCH FIELD FIELDS FILTERS FLEXIBLE FOR FORMAT FROM FULL FULLTEXT FUNCTION
  GRANT GROUP HIGHLIGHTS HNSW IF IGNORE IN INDEX INFO INSERT INSIDE INTERSECTS INTO IS JSON JWT KEY KILL LET LIMIT LIVE MERGE NAMESPACE NOINDEX
  NONEINSIDE NORMAL NOT NOTINSIDE NS NUMERIC OMIT ON ONLY OR ORDER OUT OUTSIDE OVERWRITE PARAM PASSHASH PASSWORD PATCH PERMISSIONS READONLY
  REBUILD RECORD REFERENCE RELATE RELATION REMOVE REPLACE RETURN ROLES ROOT SCHEMAFULL SCHEMALESS SELECT SEQUENCE SESSION SET SHOW SIGNIN SIGNUP
  SINCE SLEEP SPLIT START STRUCTURE TABLE THEN THROW TIMEOUT TO TOKEN TOKENIZERS TRANSACTION TYPE UNIQUE UNSET UPDATE UPSERT USE USER VALUE
  VALUES WHEN WHERE WITH`.split(/\s+/);

// In lower case, most keywords are more likely the name of a field or table.
const evenInLowerCase = new Set(`select from where create update upsert delete insert into relate define remove alter set merge content return
  let if else for and or not as by order group limit fetch begin commit cancel live explain`.split(/\s+/));
const inUpperCase = new Set(keywords);

/** The string or comment that is open at the end of a line. */
interface State {
  closer?: string;
}

function finishOpen(stream: StringStream, state: State): string {
  const closer = state.closer!;
  while (!stream.eol() && state.closer) {
    if (stream.match(closer)) state.closer = undefined;
    else if (stream.next() === '\\' && closer !== '*/') stream.next();
  }
  return closer === '*/' ? 'comment' : closer === '`' || closer === '⟩' ? 'name' : 'string';
}

const patterns: [RegExp, string][] = [
  [/^(--|\/\/|#).*/, 'comment'],
  [/^\$\w*/, 'variableName'],
  [/^\w+(::\w+)+|^[A-Za-z_]\w*(?=\()/, 'macroName'],
  [/^[A-Za-z_]\w*:(-?\w+|(?=[`⟨[{]))/, 'link'],
  [/^(true|false|null|none)\b/i, 'atom'],
  [/^\d[\d_]*(\.\d+)?(e[+-]?\d+)?[\wµ]*/i, 'number'],
  [/^[;(){}[\]]/, 'punctuation'],
];

function token(stream: StringStream, state: State): string | null {
  if (state.closer) return finishOpen(stream, state);
  const opening = stream.match(/^(?:[sdurbf]?(['"])|[`⟨]|\/\*)/) as RegExpMatchArray | null;
  if (opening) {
    state.closer = opening[1] ?? { '`': '`', '⟨': '⟩', '/*': '*/' }[opening[0]];
    const kind = finishOpen(stream, state);
    return kind === 'string' && stream.peek() === ':' ? 'name' : kind;
  }
  const found = patterns.find(([pattern]) => stream.match(pattern));
  if (found) return found[1];
  if (!stream.match(/^\w+/)) {
    stream.next();
    return null;
  }
  const word = stream.current();
  return inUpperCase.has(word) || (evenInLowerCase.has(word.toLowerCase()) && stream.peek() !== ':') ? 'keyword' : 'name';
}

export const surrealQL = StreamLanguage.define<State>({
  startState: () => ({}),
  token,
  mergeTokens: false,
  languageData: { commentTokens: { line: '--' } },
});

/** Each class is coloured by the style sheet's variable of the same name. */
export const tokenClasses = [
  { tag: tags.keyword, class: 'keyword' },
  { tag: tags.string, class: 'string' },
  { tag: [tags.number, tags.atom], class: 'number' },
  { tag: tags.comment, class: 'comment' },
  { tag: [tags.macroName, tags.variableName], class: 'function' },
  { tag: tags.link, class: 'record' },
];

export const highlighter = tagHighlighter(tokenClasses);

export function Code({ text }: { text: string }) {
  const parts = useMemo(() => {
    const found: ComponentChild[] = [];
    const put = (part: string, classes: string) => found.push(classes ? <span class={classes}>{part}</span> : part);
    highlightCode(text, surrealQL.parser.parse(text), highlighter, put, () => found.push('\n'));
    return found;
  }, [text]);
  return <code>{parts}</code>;
}

/** Returns the statement that position is in, or else the last one before it. */
export function statementAt(text: string, position: number): string {
  const statements: { from: number; to: number }[] = [];
  let depth = 0;
  let open = false;
  surrealQL.parser.parse(text).iterate({
    enter({ name, from, to, type }) {
      if (type.isTop || name === 'comment') return;
      const mark = name === 'punctuation' ? text[from] : ' ';
      depth += Number('([{'.includes(mark)) - Number(')]}'.includes(mark));
      const ends = mark === ';' && depth <= 0;
      if (!open && !ends) statements.push({ from, to: text.length });
      if (open && ends) statements.at(-1)!.to = to - 1;
      open = !ends;
    },
  });
  const found = statements.findLast(({ from }) => from <= position) ?? statements.at(0);
  return found ? text.slice(found.from, found.to) : '';
}
