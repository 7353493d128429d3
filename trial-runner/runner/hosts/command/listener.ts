import { stripVTControlCharacters } from 'node:util';
import { MAX_RESULT_BYTES } from '../../../protocol/host.ts';
import type { Settings } from '../../../protocol/orders.ts';
import { LineReader } from '../lines.ts';
import { readyNumber } from './control.ts';
import { Iterations, type Source } from './iterations.ts';
import { parseMetricLine } from './metric-line.ts';
import { MetricsFile } from './metrics-file.ts';
import { Patterns } from './patterns.ts';
import { Echoes, leadRankParts } from './ranks.ts';

/** With this many iterations unasked for, the script is made to wait. */
const BACKLOG = 256;

/** Turns what a command prints, and writes to its metrics file, into iterations. */
export class Listener {
  readonly iterations: Iterations;
  /** The number of the `ready` that the script waits at. */
  waitingAt: number | undefined;
  readonly #readers = { stdout: new LineReader(MAX_RESULT_BYTES), stderr: new LineReader(MAX_RESULT_BYTES) };
  readonly #echoes = { output: new Echoes(), file: new Echoes() };
  readonly #patterns: Patterns | undefined;
  readonly #file: MetricsFile | undefined;
  #lastReady = -1;

  constructor({ objectives, metrics }: Pick<Settings, 'objectives' | 'metrics'>, file: string | undefined) {
    this.iterations = new Iterations(objectives[0]?.metric, performance.now());
    this.#patterns = metrics?.patterns?.length ? new Patterns(metrics.patterns) : undefined;
    this.#file = file === undefined ? undefined : new MetricsFile(file);
  }

  get isFull(): boolean {
    return this.iterations.closed.length >= BACKLOG;
  }

  hear(chunk: Buffer, stream: 'stdout' | 'stderr'): void {
    this.#take(this.#readers[stream].push(chunk), 'output');
  }

  /** Returns whether the file had more. */
  readFile(): boolean {
    const lines = this.isFull ? undefined : this.#file?.read();
    if (lines) this.#take(lines, 'file');
    return lines !== undefined;
  }

  /** Takes the last lines, which had no end. */
  flush(): void {
    this.#take([...this.#readers.stdout.flush(), ...this.#readers.stderr.flush()], 'output');
    this.#take(this.#file?.flush() ?? [], 'file');
    this.iterations.close();
  }

  #take(raw: (string | undefined)[], source: Source): void {
    const lines = raw.flatMap((line = '') => leadRankParts(stripVTControlCharacters(line)));
    if (lines.length === 0) return;
    const matched = this.#patterns?.match(lines);
    lines.forEach((line, index) => {
      const ready = source === 'output' ? readyNumber(line) : undefined;
      const metrics = parseMetricLine(line);
      if (ready === undefined) for (const [name, value] of matched?.[index] ?? []) metrics.set(name, value);
      const isNews = metrics.size > 0 && !this.#echoes[source].isEcho(metrics);
      if (isNews) this.iterations.add(metrics, source, performance.now());
      if (ready !== undefined && ready > this.#lastReady) this.#waitAt(ready);
    });
  }

  #waitAt(ready: number): void {
    this.iterations.marked = true;
    while (this.readFile());
    this.iterations.close();
    this.#lastReady = ready;
    this.waitingAt = ready;
  }
}
