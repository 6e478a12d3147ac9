// The frame around the views: it knows the selected database and what is in it.
import { Database, WifiOff } from 'lucide-preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { type Catalog, loadCatalog, type Place } from './catalog';
import { messageOf } from './connection';
import { QueryView } from './query/view';
import { link, useRoute } from './route';
import { SchemaView } from './schema';
import type { Session } from './session';
import { Sidebar } from './sidebar';
import { useSamples } from './status/samples';
import { StatusView } from './status/view';
import { TableView } from './tables/view';
import { Alert, Empty } from './ui';

const placeKey = 'varo.place';

function useCatalog({ connection, home }: Session) {
  const [wanted, setWanted] = useState<Place>(() => JSON.parse(sessionStorage.getItem(placeKey) ?? '{}'));
  const [state, setState] = useState<{ catalog?: Catalog; error?: string }>({});
  // Loads take turns, since each changes the connection's selection.
  const loading = useRef(Promise.resolve());
  useEffect(() => {
    sessionStorage.setItem(placeKey, JSON.stringify(wanted));
    loading.current = loading.current
      .then(() => loadCatalog(connection, home, wanted))
      .then((catalog) => setState({ catalog }), (error) => setState((last) => ({ ...last, error: messageOf(error) })));
  }, [connection, home, wanted]);
  return { ...state, go: setWanted, refresh: () => setWanted((place) => ({ ...place })) };
}

export function Shell({ session, offline, signOut, expire }: { session: Session; offline: boolean; signOut: () => void; expire: () => void }) {
  const route = useRoute();
  const { catalog, error, go, refresh } = useCatalog(session);
  const samples = useSamples();
  const main = useRef<HTMLElement>(null);
  const table = catalog?.tables.find(({ name }) => name === route.table);
  const place = JSON.stringify([catalog?.namespace, catalog?.database]);

  return (
    <div class="shell">
      <Sidebar session={session} catalog={catalog} route={route} go={go} refresh={refresh} signOut={signOut} skip={() => main.current?.focus()} />
      <main ref={main} tabIndex={-1}>
        {offline ? <output class="offline"><WifiOff /> The connection is lost. Trying again…</output> : <Alert message={error} />}
        {catalog && <QueryView hidden={route.view !== 'query'} token={session.token} catalog={catalog} ran={refresh} expire={expire} />}
        {catalog && route.view === 'table' && (table ? (
          <TableView key={place + table.name} connection={catalog.connection} offline={offline} table={table} />
        ) : (
          <Empty icon={Database} title="No such table">
            <p>This database has no table of that name. Pick one from the list, or <a href={link('query')}>create one with a query</a>.</p>
          </Empty>
        ))}
        {catalog && route.view === 'schema' && <SchemaView catalog={catalog} focus={route.table} />}
        {route.view === 'status' && <StatusView {...samples} />}
      </main>
    </div>
  );
}
