import { Alert } from '../ui';
import { Chart } from './chart';
import type { Sample } from './samples';

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 }).format;
const short = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 }).format;

function bytes(n: number): string {
  const power = Math.max(0, Math.min(4, Math.floor(Math.log2(n) / 10)));
  return `${short(n / 1024 ** power)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

function time(seconds: number): string {
  const units: [number, string][] = [[86400, 'days'], [3600, 'h'], [60, 'min'], [1, 's'], [1e-3, 'ms']];
  const [size, unit] = units.find(([least]) => seconds >= least) ?? [1e-6, 'µs'];
  return `${short(seconds / size)} ${unit}`;
}

/** Returns a function that rounds up to 1, 2 or 5 times a power of ten, and to no less than least. */
const roundUp = (least: number) => (n: number) => {
  const power = 10 ** Math.floor(Math.log10(Math.max(n, least)));
  return power * [1, 2, 5, 10].find((step) => step * power >= n)!;
};

/** Returns how much some counters have grown in an interval. */
type Growth = (...names: string[]) => number;

const requests = ['varo_rpc_duration_seconds', 'varo_http_duration_seconds'];
const requestCount = (grown: Growth) => grown(...requests.map((name) => `${name}_count`));
const requestSeconds = (grown: Growth) => grown(...requests.map((name) => `${name}_sum`));

export function StatusView({ samples, error }: { samples: Sample[]; error?: string }) {
  const newest = samples.at(-1);
  const total = (sample: Sample | undefined, name: string) => sample?.totals.get(name) ?? 0;
  const now = (name: string) => total(newest, name);
  const age = (sample: Sample) => newest!.seconds - sample.seconds;
  const intervals = (measure: (grown: Growth, seconds: number) => number) => samples.slice(1).map((sample, i) => {
    // A restart sets the counters back.
    const grown: Growth = (...names) => names.reduce((sum, name) => sum + Math.max(0, total(sample, name) - total(samples[i], name)), 0);
    return { age: age(sample), value: measure(grown, sample.seconds - samples[i].seconds) };
  });
  const rate = (name: string) => intervals((grown, seconds) => grown(name) / seconds);
  const perSecond = { note: 'a second', format: compact, ceiling: roundUp(10) };

  const facts = [
    ['Store', now('varo_store_writable') ? 'Writable' : 'Not writable'],
    ['Uptime', time(Math.max(1, (newest?.seconds ?? 0) - now('process_start_time_seconds')))],
    ['WebSockets', compact(now('varo_websockets'))],
    ['Live queries', compact(now('varo_live_queries'))],
    ['Retried conflicts', compact(now('varo_transaction_retries_total'))],
    ['Failed statements', compact(now('varo_statement_errors_total'))],
  ];

  return (
    <div class="view">
      <header class="bar">
        <h1>Status</h1>
        <span class="spacer" />
        <a class="button" href="metrics">Prometheus metrics</a>
        <a class="button" href="console/licenses.txt">Licences</a>
      </header>
      <Alert message={error} />
      {newest && (
        <section class="scroll" aria-label="Load and memory" tabIndex={0}>
          <dl class="facts">{facts.map(([name, text]) => <div key={name} class="card"><dt>{name}</dt><dd>{text}</dd></div>)}</dl>
          <div class="charts">
            <Chart title="Requests" colour={0} {...perSecond} points={intervals((grown, seconds) => requestCount(grown) / seconds)} />
            <Chart title="Latency" colour={1} note="on average" format={time} ceiling={roundUp(1e-4)}
              points={intervals((grown) => requestSeconds(grown) / (requestCount(grown) || 1))} />
            <Chart title="Memory" colour={2} note={`of ${bytes(now('varo_memory_limit_bytes'))}`} format={bytes} ceiling={(n) => 2 ** Math.ceil(Math.log2(n || 1))}
              points={samples.map((sample) => ({ age: age(sample), value: total(sample, 'process_resident_memory_bytes') }))} />
            <Chart title="CPU" colour={3} note="of one core" format={(cores) => `${short(100 * cores)}%`} ceiling={roundUp(0.1)} points={rate('process_cpu_seconds_total')} />
            <Chart title="Commits" colour={4} {...perSecond} points={rate('varo_commits_total')} />
            <Chart title="Live notifications" colour={5} {...perSecond} points={rate('varo_live_notifications_total')} />
          </div>
        </section>
      )}
    </div>
  );
}
