import { useEffect, useState } from 'preact/hooks';
import type { LiveData, ReportTrial, Update } from '../../data.ts';

const PATIENCE_MS = 60_000;
/** After this long, the page says that it is waiting. */
const SLOW_MS = 8000;
const UPDATE_MS = 200;
const UNREACHABLE = '`tunelet ui` does not answer. If it has ended, start it again, and open its new address.';

export async function ask<T>(route: string, query: Record<string, string> = {}, body?: object): Promise<T> {
  const post = body && { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
  const signal = body ? undefined : AbortSignal.timeout(PATIENCE_MS);
  const response = await fetch(`api/${route}?${new URLSearchParams(query)}`, { ...post, signal }).catch(() => {
    throw new Error(UNREACHABLE);
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.message);
  return answer;
}

export interface Polled<T> {
  /** The latest answer, which stays while there is a problem. */
  value?: T;
  problem?: { text: string; since: string };
}

/** Calls `load` again and again, one call at a time, and from the start when `key` changes. */
export function usePolled<T>(
  key: string,
  pauseMs: number,
  load: (last?: T) => Promise<[value: T, problem?: string]>,
): Polled<T> {
  const [state, setState] = useState<Polled<T> & { key?: string }>({});
  // `key` stands for all that `load` reads.
  useEffect(() => {
    let [isActive, shown]: [boolean, Polled<T>] = [true, {}];
    function show(value: T | undefined, text?: string): void {
      if (!isActive || (value === shown.value && text === shown.problem?.text)) return;
      const since = shown.problem?.since ?? new Date().toLocaleTimeString();
      shown = { value, problem: text === undefined ? undefined : { text, since } };
      setState({ ...shown, key });
    }
    (async () => {
      while (isActive) {
        const slow = setTimeout(() => show(shown.value, shown.problem?.text ?? 'Waiting for an answer.'), SLOW_MS);
        await load(shown.value).then(
          (answer) => show(...answer),
          (error: Error) => show(shown.value, error.message),
        );
        clearTimeout(slow);
        await new Promise((resolve) => setTimeout(resolve, pauseMs));
      }
    })();
    return () => {
      isActive = false;
    };
  }, [key]);
  return state.key === key ? state : {};
}

type Versioned = LiveData & { version: string };

function merged(last: Versioned | undefined, update: NonNullable<Update['data']>, version: string): Versioned {
  const { changed, order, ...rest } = update;
  const byNumber: ReportTrial[] = [];
  for (const trial of [last?.trials ?? [], changed].flat()) byNumber[trial.number] = trial;
  return { ...rest, version, trials: order.map((number) => byNumber[number] as ReportTrial) };
}

export function useExperiments(ids: string[]): Polled<Versioned[]> {
  return usePolled(JSON.stringify(ids), UPDATE_MS, async (last?: Versioned[]) => {
    const updates = await Promise.all(
      ids.map((id, i) => ask<Update>('experiment', { id, version: last?.[i]?.version ?? '' })),
    );
    const problem = updates.find((update) => update.problem)?.problem;
    if (last && updates.every(({ data }) => !data)) return [last, problem];
    return [
      updates.map(({ data, version }, i) => (data ? merged(last?.[i], data, version) : (last?.[i] as Versioned))),
      problem,
    ];
  });
}
