import { Activity, Eye, LogOut, RefreshCw, Shapes, Spline, SquareTerminal, Table2 } from 'lucide-preact';
import { useState } from 'preact/hooks';
import type { Catalog, Place } from './catalog';
import { link, type View } from './route';
import type { Session } from './session';
import { ThemeButton } from './theme';
import { IconButton } from './ui';

export const roleIcons = { table: Table2, relation: Spline, view: Eye };

const views = [
  { view: 'query', title: 'Query', Icon: SquareTerminal },
  { view: 'schema', title: 'Schema', Icon: Shapes },
  { view: 'status', title: 'Status', Icon: Activity },
] as const;

/** A longer list of tables gets a search box. */
const fewTables = 12;

function Picker({ label, names = [], chosen, choose }: { label: string; names?: string[]; chosen?: string; choose: (name: string) => void }) {
  return (
    <label>
      <span>{label}</span>
      <select value={chosen ?? ''} disabled={names.length === 0} onChange={(event) => choose(event.currentTarget.value)}>
        {names.length === 0 && <option value="">None</option>}
        {names.map((name) => <option key={name} value={name}>{name}</option>)}
      </select>
    </label>
  );
}

interface Props {
  session: Session;
  catalog?: Catalog;
  route: { view: View; table?: string };
  go: (place: Place) => void;
  refresh: () => void;
  signOut: () => void;
  skip: () => void;
}

export function Sidebar({ session, catalog, route, go, refresh, signOut, skip }: Props) {
  const [search, setSearch] = useState('');
  const tables = catalog?.tables ?? [];
  return (
    <aside class="sidebar">
      <button type="button" class="skip primary" onClick={skip}>Skip to the content</button>
      <div class="brand"><img src="console/icon.svg" alt="" width="26" height="26" />Varo</div>
      <div class="pickers">
        <Picker label="Namespace" names={catalog?.namespaces} chosen={catalog?.namespace} choose={(namespace) => go({ namespace })} />
        <Picker label="Database" names={catalog?.databases} chosen={catalog?.database} choose={(database) => go({ namespace: catalog?.namespace, database })} />
      </div>
      <nav aria-label="Views">
        {views.map(({ view, title, Icon }) => (
          <a key={view} href={link(view)} aria-current={route.view === view ? 'page' : undefined}><Icon />{title}</a>
        ))}
      </nav>
      <div class="heading">Tables<IconButton icon={RefreshCw} label="Reload the schema" onClick={refresh} /></div>
      {(tables.length > fewTables || search) && (
        <input type="search" aria-label="Find a table" placeholder="Find a table" value={search} onInput={(event) => setSearch(event.currentTarget.value)} />
      )}
      <nav aria-label="Tables" class="tables">
        {tables.filter(({ name }) => name.toLowerCase().includes(search.toLowerCase())).map(({ name, role }) => {
          const Icon = roleIcons[role];
          return (
            <a key={name} href={link('table', name)} aria-current={route.view === 'table' && route.table === name ? 'page' : undefined}>
              <Icon /><span>{name}</span>
            </a>
          );
        })}
        {catalog && tables.length === 0 && <p class="muted">None yet. A table appears with its first record.</p>}
      </nav>
      <footer>
        <span class="user">{session.user || 'No sign-in needed'}</span>
        <ThemeButton />
        {session.token && <IconButton icon={LogOut} label="Sign out" onClick={signOut} />}
      </footer>
    </aside>
  );
}
