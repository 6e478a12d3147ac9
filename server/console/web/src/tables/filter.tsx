import { Search, X } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { Alert, IconButton, onSubmit, useAction } from '../ui';
import { type Condition, conditionFor, everything, type Filter, type InputType, operators } from './queries';

interface Props {
  columns: string[];
  typeOf: (field: string) => InputType;
  apply: (condition: Condition) => void;
}

export function FilterBar({ columns, typeOf, apply }: Props) {
  const [filter, setFilter] = useState<Filter>({ operator: 'contains', input: { type: 'string', text: '' } });
  const { error, attempt } = useAction();
  const { field, operator, input } = filter;

  function submit(next: Filter) {
    setFilter(next);
    void attempt(async () => apply(next.input.text === '' ? everything : await conditionFor(next)));
  }

  function pickField(name?: string) {
    const type = name === undefined ? 'string' : typeOf(name);
    setFilter({ field: name, operator: type === 'string' || type === 'literal' ? 'contains' : '=', input: { ...input, type } });
  }

  return (
    <>
      <form class="bar filter" aria-label="Filter" onSubmit={onSubmit(() => submit(filter))}>
        <select aria-label="Field" value={columns.indexOf(field!)} onChange={(event) => pickField(columns[Number(event.currentTarget.value)])}>
          <option value={-1}>Any field</option>
          {columns.map((name, i) => <option key={name} value={i}>{name}</option>)}
        </select>
        <select aria-label="Operator" value={operator} disabled={field === undefined}
          onChange={(event) => setFilter({ ...filter, operator: operators[event.currentTarget.selectedIndex] })}>
          {operators.map((name) => <option key={name}>{name}</option>)}
        </select>
        <input aria-label="Value" placeholder={operator === 'contains' ? 'Text to find' : input.type} value={input.text}
          onInput={(event) => setFilter({ ...filter, input: { ...input, text: event.currentTarget.value } })} />
        {input.text && <IconButton icon={X} label="Clear the filter" onClick={() => submit({ ...filter, input: { ...input, text: '' } })} />}
        <button><Search />Filter</button>
      </form>
      <Alert message={error} />
    </>
  );
}
