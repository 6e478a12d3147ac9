import { useState } from 'preact/hooks';
import { windowSeconds } from './samples';

export interface Point {
  /** Seconds before the newest sample. */
  age: number;
  value: number;
}

interface Props {
  title: string;
  note: string;
  points: Point[];
  format: (value: number) => string;
  /** Rounds the top of the scale up. */
  ceiling: (value: number) => number;
  colour: number;
}

export function Chart({ title, note, points, format, ceiling, colour }: Props) {
  const [pointer, setPointer] = useState<number>();
  const top = ceiling(Math.max(0, ...points.map(({ value }) => value)));
  // The chart starts narrow, so that the first samples are not lost in a corner.
  const span = Math.min(windowSeconds, 30 * Math.ceil((points.at(0)?.age || 1) / 30));
  const x = ({ age }: Point) => 100 - (100 * age) / span;
  const line = points.map((point) => `${x(point)},${100 - (100 * point.value) / top}`).join(' ');
  const shown = pointer === undefined ? points.at(-1) : points.toSorted((a, b) => Math.abs(x(a) - pointer) - Math.abs(x(b) - pointer)).at(0);
  return (
    <figure class="card chart">
      <figcaption>
        <h2>{title}</h2>
        <strong>{shown ? format(shown.value) : '–'}</strong>
        <span class="muted">{shown?.age ? `${Math.round(shown.age)} s ago` : note}</span>
      </figcaption>
      <div class="scale" aria-hidden="true">{[top, top / 2, 0].map((value) => <span key={value}>{value ? format(value) : 0}</span>)}</div>
      <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true" style={{ color: `var(--series-${colour})` }}
        onPointerLeave={() => setPointer(undefined)}
        onPointerMove={({ clientX, currentTarget }) => {
          const { left, width } = currentTarget.getBoundingClientRect();
          setPointer((100 * (clientX - left)) / width);
        }}>
        <path class="rules" d={`M0,0H100M0,50H100M0,100H100${shown && pointer !== undefined ? `M${x(shown)},0V100` : ''}`} />
        {points.length > 0 && <polygon points={`${x(points[0])},100 ${line} 100,100`} />}
        <polyline points={line} />
      </svg>
      <div class="times" aria-hidden="true"><span>{span} s ago</span><span>now</span></div>
    </figure>
  );
}
