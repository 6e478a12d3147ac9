// The form that shows, changes, creates and deletes one record.
import { Plus, Trash2, X } from 'lucide-preact';
import { useId, useState } from 'preact/hooks';
import type { Table } from '../catalog';
import type { Connection } from '../connection';
import { print } from '../print';
import { Alert, IconButton, onSubmit, useAction } from '../ui';
import { get, itemsOf, kindOf, none, textAt, type Value } from '../value';
import { type Input, inputFor, type InputType, inputTypes, saveQuery } from './queries';

/** A field's input, which is unset where the record has no such field. */
interface Draft {
  type: InputType;
  text?: string;
}

const hints: Partial<Record<InputType, string>> = {
  datetime: '2030-01-31T12:00:00Z', duration: '1h30m', record: 'table:key', bool: 'true or false', literal: "[1, 'two', { three: 3f }]",
};

interface FieldProps {
  name: string;
  draft: Draft;
  unset: string;
  locked: boolean;
  change: (draft: Draft) => void;
}

function FieldInput({ name, draft, unset, locked, change }: FieldProps) {
  const id = useId();
  const { type, text } = draft;
  // Only a string can be empty, so emptying any other input removes the field.
  const edit = (next: Input) => change({ type: next.type, text: next.text || (next.type === 'string' ? '' : undefined) });
  return (
    <div class="field">
      <label for={id}>{name}</label>
      <select aria-label={`Type of ${name}`} value={type} disabled={locked}
        onChange={(event) => change({ text, type: inputTypes[event.currentTarget.selectedIndex] })}>
        {inputTypes.map((option) => <option key={option}>{option}</option>)}
      </select>
      <IconButton icon={X} label={`Remove ${name}`} disabled={locked || text === undefined} onClick={() => change({ type })} />
      <textarea id={id} class={type === 'string' ? undefined : 'mono'} rows={Math.min(12, (text ?? '').split('\n').length)} spellcheck={false}
        readOnly={locked} value={text ?? ''} placeholder={text === undefined ? [unset, hints[type]].filter(Boolean).join(' · like ') : 'Empty text'}
        onInput={(event) => edit({ type, text: event.currentTarget.value })} />
    </div>
  );
}

interface Props {
  connection: Connection;
  table: Table;
  columns: string[];
  typeOf: (field: string) => InputType;
  /** Unset for a new record. */
  row?: Value;
  close: () => void;
}

const showModal = (dialog: HTMLDialogElement | null) => dialog?.showModal();

export function RecordForm({ connection, table, columns, typeOf, row, close }: Props) {
  const id = row === undefined ? undefined : get(row, 'id');
  const [original] = useState(() => new Map(columns.filter((name) => name !== 'id' || id === undefined).map((name): [string, Draft] => {
    const value = get(row ?? none, name);
    return [name, kindOf(value) === 'none' ? { type: name === 'id' ? 'string' : typeOf(name) } : inputFor(value)];
  })));
  const [drafts, setDrafts] = useState(original);
  const [newName, setNewName] = useState('');
  const [confirming, setConfirming] = useState(false);
  const { busy, error, attempt } = useAction();

  const writable = table.role !== 'view';
  const detailsOf = (field: string) => table.fields.find(({ name }) => name === field)?.details ?? none;
  const isLocked = (field: string) => !writable || textAt(detailsOf(field), 'computed') !== '' ||
    (id !== undefined && (get(detailsOf(field), 'readonly') === true || (table.role === 'relation' && (field === 'in' || field === 'out'))));
  const unsetText = (field: string) => {
    const fallback = id === undefined && textAt(detailsOf(field), 'default');
    return field === 'id' ? 'Generated' : fallback ? `Default: ${fallback}` : 'Not set';
  };

  const changes = new Map<string, Input>();
  for (const [name, { type, text }] of drafts) {
    const before = original.get(name);
    if (text === before?.text && (text === undefined || type === before?.type)) continue;
    if (name !== 'id' || text) changes.set(name, text === undefined ? { type: 'literal', text: 'NONE' } : { type, text });
  }

  function addField() {
    if (newName && newName !== 'id' && !drafts.has(newName)) setDrafts(new Map(drafts).set(newName, { type: 'string' }));
    setNewName('');
  }

  async function save() {
    const [written] = await connection.query(...(await saveQuery(table, id, changes)));
    if (itemsOf(written).length === 0) throw new Error('Nothing was saved: the record is gone, or you may not write it.');
    close();
  }

  async function remove() {
    const [removed] = await connection.query('DELETE $id RETURN BEFORE', { id: id! });
    if (itemsOf(removed).length === 0) throw new Error('Nothing was deleted: the record is gone, or you may not delete it.');
    close();
  }

  // The second half of a double click is no answer to the question that the first asked.
  const askOrRemove = ({ detail: clicks }: MouseEvent) => (confirming && clicks < 2 ? attempt(remove) : setConfirming(true));

  const title = id === undefined ? `New record in ${table.name}` : print(id);
  return (
    <dialog class="drawer" ref={showModal} aria-label={title} onClose={close}>
      <form onSubmit={onSubmit(() => attempt(save))}>
        <header class="bar"><h2>{title}</h2><span class="spacer" /><IconButton icon={X} label="Close" onClick={close} /></header>
        <div class="fields">
          {!writable && <p class="muted">This table is a view. Its records follow their source.</p>}
          {Array.from(drafts, ([name, draft]) => (
            <FieldInput key={name} name={name} draft={draft} unset={unsetText(name)} locked={isLocked(name)} change={(next) => setDrafts(new Map(drafts).set(name, next))} />
          ))}
          {writable && get(table.details, 'schemafull') !== true && (
            <div class="actions">
              <input aria-label="Name of a new field" placeholder="Name of a new field" value={newName} onInput={(event) => setNewName(event.currentTarget.value)}
                onKeyDown={(event) => {
                  if (event.key !== 'Enter') return;
                  event.preventDefault();
                  addField();
                }} />
              <button type="button" disabled={!newName} onClick={addField}><Plus />Add field</button>
            </div>
          )}
        </div>
        <Alert message={error} />
        <footer class="bar">
          {writable && id !== undefined && (
            <button type="button" class="danger" disabled={busy} onClick={askOrRemove} onBlur={() => setConfirming(false)}>
              <Trash2 />{confirming ? 'Delete for good?' : 'Delete'}
            </button>
          )}
          <span class="spacer" />
          <button type="button" onClick={close}>Cancel</button>
          {writable && <button class="primary" disabled={busy || (id !== undefined && changes.size === 0)}>{id === undefined ? 'Create' : 'Save'}</button>}
        </footer>
      </form>
    </dialog>
  );
}
