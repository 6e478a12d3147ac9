// The small parts that every view uses.
import { ChevronLeft, ChevronRight, CircleAlert, type LucideIcon } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { messageOf } from './connection';

export function IconButton({ icon: Icon, label, ...rest }: { icon: LucideIcon; label: string; onClick: () => void; disabled?: boolean }) {
  return (
    <button type="button" class="icon" aria-label={label} title={label} {...rest}>
      <Icon />
    </button>
  );
}

export function Empty({ icon: Icon, title, children }: { icon: LucideIcon; title: string; children: ComponentChildren }) {
  return (
    <div class="empty">
      <span class="emblem"><Icon /></span>
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Alert({ message }: { message?: string }) {
  return message ? <div class="alert" role="alert"><CircleAlert /><pre>{message}</pre></div> : null;
}

interface ChoiceProps<T> {
  label: string;
  options: { key: T; text: ComponentChildren }[];
  chosen: T;
  choose: (key: T) => void;
}

/** A row of buttons of which one is pressed. */
export function Choice<T extends string | number>({ label, options, chosen, choose }: ChoiceProps<T>) {
  return (
    <fieldset class="choice" aria-label={label}>
      {options.map(({ key, text }) => (
        <button key={key} type="button" aria-pressed={key === chosen} onClick={() => choose(key)}>{text}</button>
      ))}
    </fieldset>
  );
}

export const pageRows = 50;

/** total is unknown while the rows are being counted. */
export function Pager({ page, shown, total, more, turn }: { page: number; shown: number; total?: number; more: boolean; turn: (page: number) => void }) {
  const first = page * pageRows;
  const [from, to, all] = [first + 1, first + shown, total].map((n) => n?.toLocaleString('en'));
  return (
    <footer class="pager">
      <span>{from}–{to}{all && ` of ${all}`}</span>
      <IconButton icon={ChevronLeft} label="Previous page" disabled={page === 0} onClick={() => turn(page - 1)} />
      <IconButton icon={ChevronRight} label="Next page" disabled={!more} onClick={() => turn(page + 1)} />
    </footer>
  );
}

/** Runs what the user asked for, and keeps its failure for them to read. */
export function useAction() {
  const [state, setState] = useState<{ busy?: boolean; error?: string }>({});
  async function attempt(action: () => Promise<unknown>) {
    setState({ busy: true });
    setState(await action().then(() => ({}), (error) => ({ error: messageOf(error) })));
  }
  return { ...state, attempt };
}

export function onSubmit(action: (form: HTMLFormElement) => unknown) {
  return (event: SubmitEvent) => {
    event.preventDefault();
    action(event.currentTarget as HTMLFormElement);
  };
}
