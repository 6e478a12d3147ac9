import { render } from 'preact';
import { useSession } from './session';
import { Shell } from './shell';
import { SignIn } from './sign_in';
import { restoreTheme } from './theme';

function App() {
  const { state, signIn, signOut, expire } = useSession();
  switch (state.stage) {
    case 'starting':
      return null;
    case 'signed out':
      return <SignIn why={state.why} signIn={signIn} />;
    case 'signed in':
      return <Shell session={state.session} offline={state.offline} signOut={() => signOut()} expire={expire} />;
  }
}

restoreTheme();
render(<App />, document.getElementById('app')!);
