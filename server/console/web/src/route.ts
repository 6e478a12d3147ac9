import { useEffect, useState } from 'preact/hooks';

export type View = 'query' | 'table' | 'schema' | 'status';

export const link = (view: View, table?: string) => `#${new URLSearchParams(table === undefined ? { view } : { view, table })}`;

export function useRoute() {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = () => setHash(location.hash);
    addEventListener('hashchange', follow);
    follow();
    return () => removeEventListener('hashchange', follow);
  }, []);
  const parts = new URLSearchParams(hash.slice(1));
  const view: View = (['table', 'schema', 'status'] as const).find((name) => name === parts.get('view')) ?? 'query';
  return { view, table: parts.get('table') ?? undefined };
}
