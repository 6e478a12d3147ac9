import { ThemeButton } from './theme';
import { Alert, onSubmit, useAction } from './ui';
import type { Value } from './value';

const focus = (input: HTMLInputElement | null) => input?.focus();

export function SignIn({ why, signIn }: { why?: string; signIn: (credentials: Map<string, Value>) => Promise<void> }) {
  const { busy, error, attempt } = useAction();
  const submit = (form: HTMLFormElement) =>
    attempt(() => signIn(new Map([...new FormData(form)].flatMap(([name, text]) => (text ? [[name, text as string]] : [])))));
  return (
    <main class="sign-in">
      <ThemeButton />
      <form class="card" onSubmit={onSubmit(submit)}>
        <img src="console/icon.svg" alt="" width="44" height="44" />
        <h1>Sign in to Varo</h1>
        <p class="muted">A new server prints the password of <code>root</code> when it first starts.</p>
        <label>User<input name="user" ref={focus} autocomplete="username" autocapitalize="off" required /></label>
        <label>Password<input name="pass" type="password" autocomplete="current-password" required /></label>
        <details>
          <summary>User of a namespace or database</summary>
          <div class="pair">
            <label>Namespace<input name="ns" autocapitalize="off" /></label>
            <label>Database<input name="db" autocapitalize="off" /></label>
          </div>
        </details>
        <Alert message={error ?? why} />
        <button class="primary" disabled={busy}>Sign in</button>
      </form>
    </main>
  );
}
