import { createContext, Script } from 'node:vm';
import { REPORT_BOUNDS } from '../../../protocol/notices.ts';
import { readScalar } from './numbers.ts';

/** For the lines of one read. A normal pattern needs about a millisecond for them. */
const TIME_LIMIT_MS = 2000;

// Only code that `vm` started can be interrupted, and a regular expression can backtrack for years.
const call = new Script('work()');

/** `metrics.patterns`. */
export class Patterns {
  readonly #expressions: RegExp[];
  readonly #context: { work?: () => unknown } = createContext({});

  constructor(sources: string[]) {
    this.#expressions = sources.map((source) => new RegExp(source, 'g'));
  }

  /** For each line, what the patterns find in it. Throws when one of them exceeds the time limit. */
  match(lines: string[]): [string, unknown][][] {
    let current = 0;
    const matchLine = (line: string): [string, unknown][] =>
      this.#expressions.flatMap((expression, index) => {
        current = index;
        return [...line.matchAll(expression)].flatMap(({ groups }): [string, unknown][] => {
          const name = groups?.name?.trim();
          const value = readScalar(groups?.value?.trim() ?? '');
          return name && name.length <= REPORT_BOUNDS.metricName && value !== undefined ? [[name, value]] : [];
        });
      });
    this.#context.work = () => lines.map(matchLine);
    try {
      return call.runInContext(this.#context, { timeout: TIME_LIMIT_MS });
    } catch (cause) {
      const advice = 'remove nested repetition such as (a+)+';
      throw new Error(`metrics.patterns[${current}] ran for over ${TIME_LIMIT_MS / 1000} s on the output; ${advice}`, {
        cause,
      });
    }
  }
}
