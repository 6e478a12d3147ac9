// Rows as a table, for results and for the table browser.
import { ArrowDown, ArrowUp } from 'lucide-preact';
import { plain, print } from './print';
import { entriesOf, get, kindOf, type Value } from './value';

export interface Sort {
  field: string;
  descending: boolean;
}

const leading = ['id', 'in', 'out', 'name', 'title'];
const maxCellLength = 200;

/** Lists the fields of rows and those that are declared, with those that tell rows apart first. */
export function columnsOf(rows: Value[], declared: string[] = []): string[] {
  const names = new Set([...declared, ...rows.flatMap((row) => entriesOf(row).map(([name]) => name))]);
  return [...leading.filter((name) => names.delete(name)), ...[...names].sort()];
}

const isNumber = (v: Value) => ['int', 'float', 'decimal'].includes(kindOf(v));

export function Cell({ value }: { value: Value }) {
  const kind = kindOf(value);
  const text = plain(value) ?? print(value);
  const shown = text.length > maxCellLength ? `${text.slice(0, maxCellLength)}…` : text;
  return <span class={`value is-${kind}`} title={`${kind}: ${shown}`}>{shown}</span>;
}

interface Props {
  label: string;
  columns: string[];
  rows: Value[];
  sort?: Sort;
  sortBy?: (field: string) => void;
  open?: (row: Value) => void;
  /** The ids of the rows that have just changed. */
  changed?: Set<string>;
}

export function Grid({ label, columns, rows, sort, sortBy, open, changed }: Props) {
  const alignments = columns.map((name) => (rows.some((row) => isNumber(get(row, name))) ? 'right' : undefined));
  return (
    <section class="scroll" aria-label={label} tabIndex={0}>
      <table class={open ? 'grid opens' : 'grid'}>
        <thead>
          <tr>
            {columns.map((name, i) => {
              const order = sort?.field !== name ? undefined : sort.descending ? 'descending' : 'ascending';
              return (
                <th key={name} scope="col" class={alignments[i]} aria-sort={order}>
                  {sortBy ? (
                    <button type="button" onClick={() => sortBy(name)}>{name}{order && (sort?.descending ? <ArrowDown /> : <ArrowUp />)}</button>
                  ) : name}
                </th>
              );
            })}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, position) => {
            const id = open ? print(get(row, 'id')) : String(position);
            return (
              <tr key={id} class={changed?.has(id) ? 'changed' : undefined} onClick={open && (() => open(row))}>
                {columns.map((name, i) => (
                  <td key={name} class={alignments[i]}>
                    {/* The button's click reaches the row, and so opens it from the keyboard. */}
                    {open && name === 'id' ? <button type="button" aria-label={`Open ${id}`}><Cell value={get(row, name)} /></button> : <Cell value={get(row, name)} />}
                  </td>
                ))}
              </tr>
            );
          })}
        </tbody>
      </table>
    </section>
  );
}
