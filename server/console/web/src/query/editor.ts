import { acceptCompletion, autocompletion, closeBrackets, closeBracketsKeymap, closeCompletion, type CompletionSource } from '@codemirror/autocomplete';
import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { bracketMatching, syntaxHighlighting } from '@codemirror/language';
import { type Diagnostic, linter, lintKeymap } from '@codemirror/lint';
import { EditorView, keymap, lineNumbers, placeholder } from '@codemirror/view';
import { countStatements, Mistake } from '../parser';
import { highlighter, surrealQL, tokenClasses } from '../surrealql';

const theme = EditorView.theme({
  '&': { height: '100%', color: 'var(--text)' },
  '&.cm-focused': { outline: 'none' },
  '.cm-scroller': { font: '13px/1.7 var(--mono)', fontVariantLigatures: 'none' },
  '.cm-content': { padding: '12px 0', caretColor: 'var(--text)' },
  '.cm-gutters': { background: 'var(--surface)', color: 'var(--muted)', border: 'none', padding: '0 6px 0 12px' },
  // CodeMirror's own underline is an image in a data URL, which the page's policy forbids.
  '.cm-lintRange.cm-lintRange-error': { background: 'none', textDecoration: 'underline wavy var(--danger)', textUnderlineOffset: '4px' },
  '.cm-placeholder': { color: 'var(--muted)' },
  '&.cm-focused .cm-matchingBracket': { background: 'var(--accent-soft)' },
  '.cm-tooltip, .cm-panels': { background: 'var(--surface)', color: 'var(--text)', border: '1px solid var(--border)' },
  '.cm-tooltip': { borderRadius: '8px', boxShadow: 'var(--shadow)' },
  '.cm-tooltip.cm-tooltip-autocomplete > ul': { font: '12.5px/1.5 var(--mono)', fontVariantLigatures: 'none', padding: '4px', maxHeight: '16em', maxWidth: '460px' },
  '.cm-tooltip.cm-tooltip-autocomplete > ul > li': { padding: '4px 8px', borderRadius: '5px' },
  '.cm-tooltip.cm-tooltip-autocomplete > ul > li[aria-selected]': { background: 'var(--accent-soft)', color: 'var(--text)' },
  '.cm-completionMatchedText': { textDecoration: 'none', fontWeight: '700', color: 'var(--accent)' },
  '.cm-completionDetail': { color: 'var(--muted)', fontStyle: 'normal' },
  '.cm-tooltip.cm-completionInfo': { padding: '8px 10px', width: '280px', fontSize: '13px' },
  ...Object.fromEntries(tokenClasses.map((token) => [`.${token.class}`, { color: `var(--${token.class})` }])),
});

async function diagnose({ state }: EditorView): Promise<Diagnostic[]> {
  try {
    await countStatements(state.doc.toString());
  } catch (error) {
    // Any other failure shows when the query is run.
    if (error instanceof Mistake) {
      const line = state.doc.line(error.line);
      const from = line.from + Array.from(line.text).slice(0, error.column - 1).join('').length;
      return [{ from, to: state.wordAt(from)?.to ?? Math.min(from + 1, line.to), severity: 'error', message: error.message }];
    }
  }
  return [];
}

interface Options {
  text: string;
  complete: CompletionSource;
  run: () => void;
  explain: () => void;
  changed: (text: string) => void;
  /** Hears of the first syntax error, or that there is none. */
  checked: (problem?: string) => void;
}

export function createEditor(host: HTMLElement, { text, complete, run, explain, changed, checked }: Options): EditorView {
  // In a shadow root CodeMirror needs no <style> element, which the page's policy forbids.
  const root = host.attachShadow({ mode: 'open', delegatesFocus: true });
  const command = (action: () => void) => (view: EditorView) => {
    closeCompletion(view); // Or its list would open over the result.
    action();
    return true;
  };
  const check = async (view: EditorView) => {
    const { doc } = view.state;
    const found = await diagnose(view);
    if (doc === view.state.doc) checked(found.map(({ from, message }) => `Line ${doc.lineAt(from).number}: ${message}`).at(0));
    return found;
  };
  return new EditorView({
    doc: text,
    parent: root,
    root,
    extensions: [
      keymap.of([
        { key: 'Mod-Enter', run: command(run), shift: command(explain) },
        { key: 'Tab', run: acceptCompletion },
        ...closeBracketsKeymap, ...defaultKeymap, ...historyKeymap, ...lintKeymap,
      ]),
      surrealQL, syntaxHighlighting(highlighter), theme, lineNumbers(), history(), bracketMatching(), closeBrackets(),
      autocompletion({ override: [complete], icons: false }),
      linter(check, { delay: 400 }),
      placeholder('Write SurrealQL, such as SELECT * FROM person'),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ 'aria-label': 'Query', tabindex: '0' }),
      EditorView.updateListener.of((update) => update.docChanged && changed(update.state.doc.toString())),
    ],
  });
}
