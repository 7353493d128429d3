import parseExposition from 'parse-prometheus-text-format';
import * as z from 'zod';
import type { Assignment } from '../protocol/orders.ts';
import type { RunnerContext } from './context.ts';
import { type Metrics, valueOfNumber } from './flatten.ts';
import { errorText } from './outcomes.ts';

const TIMEOUT_MILLISECONDS = 3000;
/** How long a source is skipped after a timeout, so that it does not slow every step. */
const BACKOFF_MILLISECONDS = 30_000;
/** Prometheus gets no new samples faster than this. */
const QUERY_INTERVAL_MILLISECONDS = 1000;
const MAX_BODY_BYTES = 1024 * 1024;
const MAX_SCRAPED = 256;
/** What client libraries export about themselves. It is kept only when an objective or a stop rule names it. */
const RUNTIME_SERIES = /^(process|python|nodejs|go)_|_created$/;

const sample = z.tuple([z.number(), z.string()]);
const answerSchema = z.union([
  z.object({ status: z.literal('error'), error: z.string() }),
  z.object({
    data: z.union([
      z.object({ resultType: z.literal('scalar'), result: sample }),
      z.object({ resultType: z.literal('vector'), result: z.array(z.object({ value: sample })) }),
    ]),
  }),
]);

/** For use between quotes of either kind, where PromQL has the escapes of Go. */
function escapeLabelValue(value: string): string {
  return value.replace(/[\\"'\n]/g, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`);
}

export function expandQuery(query: string, values: Record<string, string>): string {
  return query.replace(/\{\{\s*([a-z]+\.[a-z]+)\s*\}\}/g, (placeholder, name: string) => {
    const value = values[name];
    return value === undefined ? placeholder : escapeLabelValue(value);
  });
}

const parseSample = (text: string): number => Number(text.replace(/^([+-]?)inf$/i, '$1Infinity'));

async function download(url: string | URL, token?: string): Promise<{ status: number; text: string }> {
  const headers = token === undefined ? undefined : { authorization: `Bearer ${token}` };
  const response = await fetch(url, { headers, signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS), redirect: 'error' });
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of response.body ?? []) {
    bytes += chunk.length;
    if (bytes > MAX_BODY_BYTES) throw new Error('the answer is over 1 MiB');
    chunks.push(chunk);
  }
  return { status: response.status, text: Buffer.concat(chunks).toString() };
}

/** A series is called `name{label="value"}`. If it is the only one of its family, it is also called just `name`. */
function* seriesOf(text: string): Generator<[string, number]> {
  for (const { name, metrics } of parseExposition(`${text}\n`)) {
    for (const { value, labels = {} } of metrics) {
      if (value === undefined) continue;
      const pairs = Object.entries(labels).map(([label, text]) => `${label}=${JSON.stringify(text)}`);
      if (pairs.length === 0 || metrics.length === 1) yield [name, parseSample(value)];
      if (pairs.length > 0) yield [`${name}{${pairs.sort().join(',')}}`, parseSample(value)];
    }
  }
}

async function evaluate(server: string, query: string, token?: string): Promise<number> {
  const url = new URL('api/v1/query', server.replace(/\/?$/, '/'));
  url.searchParams.set('query', query);
  const { status, text } = await download(url, token);
  if (status === 401 || status === 403) {
    const advice =
      token === undefined
        ? 'on a cluster, see the Helm value prometheus.sendToken'
        : "give the pod's ServiceAccount access";
    throw new Error(`HTTP ${status}: ${advice}`);
  }
  const answer = text.startsWith('{') ? answerSchema.safeParse(JSON.parse(text)).data : undefined;
  if (!answer) throw new Error(status === 200 ? 'it gives neither a scalar nor an instant vector' : `HTTP ${status}`);
  if ('error' in answer) throw new Error(answer.error);
  if (answer.data.resultType === 'scalar') return parseSample(answer.data.result[1]);
  const [only, ...more] = answer.data.result;
  if (!only) throw new Error('it matches no series');
  if (more.length > 0) throw new Error(`it matches ${more.length + 1} series: reduce them to one, with sum() or avg()`);
  return parseSample(only.value[1]);
}

/** `metrics.scrape` and `metrics.prometheus`, read after each step of one attempt. */
export class MetricSources {
  readonly #runner: RunnerContext;
  readonly #assignment: Assignment;
  readonly #readings = new Map<string, { until: number; values: [string, number][] }>();

  constructor(runner: RunnerContext, assignment: Assignment) {
    this.#runner = runner;
    this.#assignment = assignment;
  }

  /** Never replaces a metric that the trainable reported. A source that fails adds nothing, and gives a warning. */
  async addTo(metrics: Metrics, seconds: number): Promise<void> {
    const { scrape, prometheus = [] } = this.#runner.settings.metrics ?? {};
    const readings = prometheus.map(({ name, query }) =>
      this.#read(`metrics.prometheus "${name}"`, QUERY_INTERVAL_MILLISECONDS, async () => [
        [name, await this.#query(query, seconds)],
      ]),
    );
    if (scrape) readings.push(this.#read('metrics.scrape', 0, () => this.#scrape(scrape.port, scrape.path)));
    for (const [name, value] of (await Promise.all(readings)).flat()) {
      if (!(name in metrics)) metrics[name] = valueOfNumber(value);
    }
  }

  async #read(
    source: string,
    cacheMilliseconds: number,
    read: () => Promise<[string, number][]>,
  ): Promise<[string, number][]> {
    const earlier = this.#readings.get(source);
    if (earlier && performance.now() < earlier.until) return earlier.values;
    let values: [string, number][] = [];
    let validFor = cacheMilliseconds;
    try {
      values = await read();
    } catch (error) {
      if (error instanceof Error && error.name === 'TimeoutError') validFor = BACKOFF_MILLISECONDS;
      const { trial, name } = this.#assignment;
      const cause = errorText((error instanceof Error && error.cause) || error);
      const message = `${source} failed for ${name}, so its metrics are missing: ${cause}`;
      this.#runner.notifier.warn({ trial, reason: 'MetricSourceFailed', message }, source);
    }
    this.#readings.set(source, { until: performance.now() + validFor, values });
    return values;
  }

  async #scrape(port: number, path: string): Promise<[string, number][]> {
    // The slash keeps a path such as `@host` from naming another machine.
    const { status, text } = await download(`http://127.0.0.1:${port}/${path.replace(/^\//, '')}`);
    if (status !== 200) throw new Error(`HTTP ${status} from port ${port}`);
    const { objectives, stop } = this.#runner.settings;
    const named = new Set([...objectives, ...stop].map(({ metric }) => metric));
    let others = 0;
    return [...seriesOf(text)].filter(
      ([name]) => named.has(name) || (!RUNTIME_SERIES.test(name.replace(/\{.*/s, '')) && others++ < MAX_SCRAPED),
    );
  }

  async #query(query: string, seconds: number): Promise<number> {
    const { options, settings } = this.#runner;
    if (!options.prometheusUrl) throw new Error('no Prometheus address is set for this installation');
    const values = {
      'trial.name': this.#assignment.name,
      'trial.seconds': String(Math.max(1, Math.ceil(seconds))),
      'experiment.name': settings.experiment.name,
      'experiment.namespace': settings.experiment.namespace,
      'pod.name': options.podName ?? '',
    };
    return evaluate(options.prometheusUrl, expandQuery(query, values), await options.prometheusToken?.());
  }
}
