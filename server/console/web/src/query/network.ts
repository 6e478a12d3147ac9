// Finds the records in a result and what joins them, and lays them out.
import { forceCollide, forceLink, forceManyBody, forceSimulation, forceX, forceY } from 'd3-force';
import { print } from '../print';
import { entriesOf, get, isRecord, itemsOf, tableOf, textAt, type Value } from '../value';

export interface Node {
  id: string;
  table: string;
  label: string;
  /** The record, or only its id if the result has no more. */
  value: Value;
  x: number;
  y: number;
}

export interface Edge {
  source: Node;
  target: Node;
  label: string;
}

export const maxNodes = 150;
const maxEdges = 600;

export function findNetwork(result: Value) {
  const nodes = new Map<string, Node>();
  const edges = new Map<string, Edge>();
  let cut = false;

  /** Adds the record that v is or holds. */
  function add(v: Value): Node | undefined {
    const record = v instanceof Map ? get(v, 'id') : v;
    if (!isRecord(record)) return undefined;
    const id = print(record);
    if (!nodes.has(id)) {
      if (nodes.size === maxNodes) {
        cut = true;
        return undefined;
      }
      // The simulation finds a place for a node whose position is NaN.
      nodes.set(id, { id, table: tableOf(record), label: id, value: record, x: NaN, y: NaN });
    }
    const node = nodes.get(id)!;
    if (v instanceof Map) Object.assign(node, { value: v, label: textAt(v, 'name') || textAt(v, 'title') || id });
    return node;
  }

  function join(source: Node | undefined, target: Node | undefined, label: string) {
    if (edges.size === maxEdges) cut = true;
    else if (source && target) edges.set(JSON.stringify([source.id, target.id, label]), { source, target, label });
  }

  /** Visits v, which the field label of owner holds. */
  function visit(v: Value, owner?: Node, label = ''): Node | undefined {
    if (v instanceof Map && v.has('in') && v.has('out')) {
      const id = get(v, 'id');
      join(visit(get(v, 'in')), visit(get(v, 'out')), isRecord(id) ? tableOf(id) : '');
      return undefined;
    }
    const node = add(v);
    join(owner, node, label);
    for (const item of itemsOf(v)) visit(item, owner, label);
    for (const [name, field] of entriesOf(v)) if (name !== 'id') visit(field, node ?? owner, node ? name : label);
    return node;
  }

  visit(result);
  const network = { nodes: [...nodes.values()], edges: [...edges.values()], cut };
  forceSimulation(network.nodes)
    .force('link', forceLink(network.edges).distance(135))
    .force('charge', forceManyBody().strength(-700))
    .force('collide', forceCollide(48))
    .force('x', forceX().strength(0.015))
    .force('y', forceY().strength(0.14))
    .stop()
    .tick(300);
  return network;
}
