// Reads /metrics at intervals, from the moment that the user has signed in.
import { useEffect, useState } from 'preact/hooks';
import { messageOf } from '../connection';

export interface Sample {
  seconds: number;
  /** Each metric, summed over its labels. */
  totals: Map<string, number>;
}

export const windowSeconds = 180;
const intervalMilliseconds = 2000;

function parse(text: string): Map<string, number> {
  const totals = new Map<string, number>();
  for (const [, name, labels = '', number] of text.matchAll(/^(\w+)(\{.*\})? (\S+)$/gm)) {
    // An RPC over HTTP is counted as a call, and this page's own polling is not load.
    if (!/route="(GET \/metrics|\w+ \/rpc)"/.test(labels)) totals.set(name, (totals.get(name) ?? 0) + Number(number));
  }
  return totals;
}

export function useSamples() {
  const [state, setState] = useState<{ samples: Sample[]; error?: string }>({ samples: [] });
  useEffect(() => {
    let ended = false;
    async function sample() {
      try {
        const response = await fetch('metrics');
        if (!response.ok) throw new Error(`The server does not show its metrics (status ${response.status}).`);
        const newest = { seconds: Date.now() / 1000, totals: parse(await response.text()) };
        setState(({ samples }) => ({ samples: [...samples.filter(({ seconds }) => seconds > newest.seconds - windowSeconds), newest] }));
      } catch (error) {
        setState(({ samples }) => ({ samples, error: messageOf(error) }));
      }
      if (!ended) setTimeout(sample, intervalMilliseconds);
    }
    void sample();
    return () => {
      ended = true;
    };
  }, []);
  return state;
}
