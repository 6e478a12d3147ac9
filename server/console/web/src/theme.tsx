// The theme follows the system's until the user picks one.
import { SunMoon } from 'lucide-preact';
import { IconButton } from './ui';

const key = 'varo.theme';

export function restoreTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem(key) ?? '';
}

function switchTheme() {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  const next = (localStorage.getItem(key) ?? system) === 'dark' ? 'light' : 'dark';
  if (next === system) localStorage.removeItem(key);
  else localStorage.setItem(key, next);
  restoreTheme();
}

export const ThemeButton = () => <IconButton icon={SunMoon} label="Switch between light and dark" onClick={switchTheme} />;
