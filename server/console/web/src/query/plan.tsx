import { plain, print } from '../print';
import { Code } from '../surrealql';
import { entriesOf, get, textAt, type Value } from '../value';

export function isPlan(v: Value): boolean {
  return Array.isArray(v) && v.length > 0 && v.every((step) => entriesOf(step).length === 2 && textAt(step, 'operation') && get(step, 'detail') instanceof Map);
}

/** Shows the steps of EXPLAIN, in the order that rows pass them. */
export function Plan({ steps }: { steps: Value[] }) {
  return (
    <section class="scroll" aria-label="Plan" tabIndex={0}>
      <ol class="plan">
        {steps.map((step, i) => (
          <li key={i}>
            <div class="card">
              <h2>{textAt(step, 'operation')}</h2>
              <dl>
                {entriesOf(get(step, 'detail')).map(([name, detail]) => (
                  <div key={name}><dt>{name}</dt><dd>{typeof detail === 'string' && name !== 'condition' ? <code>{detail}</code> : <Code text={plain(detail) ?? print(detail)} />}</dd></div>
                ))}
              </dl>
            </div>
          </li>
        ))}
      </ol>
    </section>
  );
}
