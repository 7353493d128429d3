import { stripVTControlCharacters } from 'node:util';
import { MAX_RESULT_BYTES } from '../../../protocol/host.ts';
import type { Settings } from '../../../protocol/orders.ts';
import { LineReader } from '../lines.ts';
import { readyNumber } from './control.ts';
import { Iterations, type LineSource } from './iterations.ts';
import { parseMetricLine } from './metric-line.ts';
import { MetricsFile } from './metrics-file.ts';
import { Patterns } from './patterns.ts';
import { DuplicateFilter, rankZeroParts } from './ranks.ts';

/** When the runner is this many iterations behind, the script is made to wait. */
const BACKLOG = 256;

/** Turns what a command prints, and writes to its metrics file, into iterations. */
export class OutputParser {
  readonly iterations: Iterations;
  readonly #readers = { stdout: new LineReader(MAX_RESULT_BYTES), stderr: new LineReader(MAX_RESULT_BYTES) };
  readonly #duplicates = { output: new DuplicateFilter(), file: new DuplicateFilter() };
  readonly #patterns: Patterns | undefined;
  readonly #file: MetricsFile | undefined;
  #lastReady = -1;
  #waitingAt: number | undefined;

  constructor({ objectives, metrics }: Pick<Settings, 'objectives' | 'metrics'>, file: string | undefined) {
    this.iterations = new Iterations(objectives[0]?.metric, performance.now());
    this.#patterns = metrics?.patterns?.length ? new Patterns(metrics.patterns) : undefined;
    this.#file = file === undefined ? undefined : new MetricsFile(file);
  }

  get isFull(): boolean {
    return this.iterations.closed.length >= BACKLOG;
  }

  /** The number of the `ready` at which the script waits. */
  get waitingAt(): number | undefined {
    return this.#waitingAt;
  }

  /** The script has been given its answer, and is running again. */
  onAnswered(): void {
    this.#waitingAt = undefined;
    this.iterations.resume(performance.now());
  }

  onOutput(chunk: Buffer, stream: 'stdout' | 'stderr'): void {
    this.#parse(this.#readers[stream].push(chunk), 'output');
  }

  /** Returns whether the file had more. */
  readFile(): boolean {
    const lines = this.isFull ? undefined : this.#file?.read();
    if (lines) this.#parse(lines, 'file');
    return lines !== undefined;
  }

  /** Parses the last lines, which had no line ending. */
  flush(): void {
    this.#parse([...this.#readers.stdout.flush(), ...this.#readers.stderr.flush()], 'output');
    this.#parse(this.#file?.flush() ?? [], 'file');
    this.iterations.close();
  }

  #parse(raw: (string | undefined)[], source: LineSource): void {
    const lines = raw.flatMap((line = '') => rankZeroParts(stripVTControlCharacters(line)));
    if (lines.length === 0) return;
    const matched = this.#patterns?.match(lines);
    lines.forEach((line, index) => {
      const ready = source === 'output' ? readyNumber(line) : undefined;
      const metrics = parseMetricLine(line);
      if (ready === undefined) for (const [name, value] of matched?.[index] ?? []) metrics.set(name, value);
      const fresh = metrics.size > 0 ? this.#duplicates[source].admit(metrics) : undefined;
      if (fresh) this.iterations.add(fresh, source, performance.now());
      if (ready !== undefined && ready > this.#lastReady) this.#waitAt(ready);
    });
  }

  #waitAt(ready: number): void {
    this.iterations.stopGuessing();
    while (this.readFile());
    this.iterations.close();
    this.#lastReady = ready;
    this.#waitingAt = ready;
  }
}
