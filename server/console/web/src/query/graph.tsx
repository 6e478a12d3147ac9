import { Waypoints, X, ZoomIn, ZoomOut } from 'lucide-preact';
import { useMemo, useState } from 'preact/hooks';
import { print } from '../print';
import { Code } from '../surrealql';
import { Empty, IconButton } from '../ui';
import type { Value } from '../value';
import { type Edge, findNetwork, type Node } from './network';

const radius = 14;
const colours = 6;
const shorten = (text: string) => (text.length > 24 ? `${text.slice(0, 23)}…` : text);

/** Draws a curve, so that edges between the same records stay apart. rank counts those before it. */
function Arrow({ edge: { source, target, label }, rank }: { edge: Edge; rank: number }) {
  const [dx, dy] = [target.x - source.x, target.y - source.y];
  const bend = 0.1 + 0.25 * rank;
  const loop = 60 + 20 * rank;
  const [path, x, y] = source === target
    ? [`c${-loop},${-loop} ${loop},${-loop} 0,0`, source.x, source.y - loop * 0.75]
    : [`q${dx / 2 - dy * bend},${dy / 2 + dx * bend} ${dx},${dy}`, source.x + (dx - dy * bend) / 2, source.y + (dy + dx * bend) / 2];
  return (
    <g class="edge">
      <path d={`M${source.x},${source.y}${path}`} marker-end="url(#arrow)" />
      <text x={x} y={y}>{shorten(label)}</text>
    </g>
  );
}

function frame(nodes: Node[]): string {
  const [x, y] = (['x', 'y'] as const).map((axis) => {
    const [low, high] = [Math.min, Math.max].map((end) => end(...nodes.map((node) => node[axis])));
    const size = Math.max(high - low + (axis === 'x' ? 180 : 110), 340);
    return { from: (low + high - size) / 2, size };
  });
  return `${x.from} ${y.from} ${x.size} ${y.size}`;
}

export function Graph({ value }: { value: Value }) {
  const { nodes, edges, cut } = useMemo(() => findNetwork(value), [value]);
  const [chosen, setChosen] = useState<Node>();
  const [zoom, setZoom] = useState(1);
  if (nodes.length === 0) {
    return (
      <Empty icon={Waypoints} title="No records to draw">
        <p>Select records, their links or edges, as in <Code text="SELECT * FROM knows FETCH in, out" />.</p>
      </Empty>
    );
  }
  const tables = [...new Set(nodes.map(({ table }) => table))];
  const colour = (table: string) => ({ color: `var(--series-${tables.indexOf(table) % colours})` });
  const rankOf = (edge: Edge, i: number) => edges.slice(0, i).filter(({ source, target }) => source === edge.source && target === edge.target).length;
  return (
    <div class="graph">
      <section class="scroll" aria-label="Graph" tabIndex={0}>
        <svg viewBox={frame(nodes)} style={{ width: `${zoom * 100}%`, height: `${zoom * 100}%` }}>
          <marker id="arrow" viewBox="0 0 8 8" refX={radius + 9} refY="4" markerUnits="userSpaceOnUse" markerWidth="8" markerHeight="8" orient="auto">
            <path d="M0,0 8,4 0,8z" />
          </marker>
          {edges.map((edge, i) => <Arrow key={i} edge={edge} rank={rankOf(edge, i)} />)}
          {nodes.map((node) => (
            <g key={node.id} class="node" role="button" tabindex={0} aria-pressed={node === chosen} style={colour(node.table)}
              transform={`translate(${node.x},${node.y})`} onClick={() => setChosen(node)}
              onKeyDown={({ key }) => (key === 'Enter' || key === ' ') && setChosen(node)}>
              <circle r={radius} />
              <text y={radius + 13}>{shorten(node.label)}</text>
            </g>
          ))}
        </svg>
      </section>
      <ul class="legend">
        {tables.map((table) => <li key={table}><span class="dot" style={colour(table)} />{table}</li>)}
        {cut && <li>Only the first {nodes.length} records and {edges.length} edges are drawn.</li>}
      </ul>
      <div class="zoom">
        <IconButton icon={ZoomOut} label="Zoom out" disabled={zoom === 1} onClick={() => setZoom(zoom / 2)} />
        <IconButton icon={ZoomIn} label="Zoom in" disabled={zoom === 8} onClick={() => setZoom(zoom * 2)} />
      </div>
      {chosen && (
        <section class="card chosen" aria-label="Chosen record" tabIndex={0}>
          <IconButton icon={X} label="Close" onClick={() => setChosen(undefined)} />
          <pre><Code text={print(chosen.value, '')} /></pre>
        </section>
      )}
    </div>
  );
}
