import type { Phase } from './context-words.ts';
import type { ReaderContext, Reading } from './reading.ts';

const POSITIONS = ['epoch', 'step', 'global_step', 'iter', 'iteration', 'it', 'batch'];
/** More values than this at one position are a log of batches, not several evaluations. */
const MAX_EVALUATIONS = 3;

type Mark = Phase | 'unmarked';

const describe = (marks: Mark[]): string =>
  marks.map((mark) => (mark === 'unmarked' ? 'on lines that name no data set' : `for ${mark}`)).join(' and ');

/** Notices when a script prints several series of values under the objective's name, and picks one where it can. */
export class Series {
  readonly #context: ReaderContext;
  /** How many results had each mark: as `name=value` or in an object, and in the looser forms. */
  readonly #plain = new Map<Mark, number>();
  readonly #loose = new Map<Mark, number>();
  /** The latest results that had the same counters. */
  #run: { first: Reading; values: number } | undefined;
  #repeatedPositions = 0;

  constructor(context: ReaderContext) {
    this.#context = context;
  }

  /** Whether the reading may count. `Forms` ranks the looser forms, so they all may. */
  admit({ phase, form }: Reading): boolean {
    if (form === 'plain') return this.#admitPlain(phase ?? 'unmarked');
    if (!phase || form === 'remark') return true;
    const loose = this.#loose;
    loose.set(phase, (loose.get(phase) ?? 0) + 1);
    const repeated = [...loose].filter(([, count]) => count > 1).map(([mark]) => mark);
    if (this.#plain.size === 0 && repeated.length > 1) {
      this.#warn(describe(repeated), `Only the ${loose.has('validation') ? 'validation' : 'training'} values count.`);
    } else if (this.#plain.size === 1 && this.#plain.has('training') && repeated.includes('validation')) {
      this.#warn(
        describe(['training', 'validation']),
        'Only the training values count, as they have the form name=value.',
      );
    }
    return true;
  }

  /** Takes each printed line that became a result. Two evaluations of one model have the same counters. */
  onResult(reading: Reading): void {
    const { objective = '' } = this.#context;
    const { metrics } = reading;
    const run = this.#run;
    if (run && POSITIONS.every((name) => metrics.get(name) === run.first.metrics.get(name))) {
      if (!Object.is(metrics.get(objective), run.first.metrics.get(objective))) run.values++;
      return;
    }
    this.#run = { first: reading, values: 1 };
    if (!run || run.values < 2 || run.values > MAX_EVALUATIONS) return;
    const name = POSITIONS.findLast((position) => run.first.metrics.has(position)) ?? '';
    const position = run.first.metrics.get(name);
    // It happens once when a script evaluates before its training, and a fraction of an epoch may be rounded.
    if (Number.isInteger(position) && ++this.#repeatedPositions === 2)
      this.#warn(`${run.values} times for ${name} ${position}, with different values`, 'Each counts as a result.');
  }

  #admitPlain(mark: Mark): boolean {
    const plain = this.#plain;
    plain.set(mark, (plain.get(mark) ?? 0) + 1);
    if (plain.size === 1) return true;
    const marks = [...plain.keys()];
    // A script may validate once before it trains, and report on unmarked lines from then on.
    const followsBaseline = mark === 'unmarked' && marks[0] === 'validation' && plain.get('validation') === 1;
    if (followsBaseline) return true;
    // A script with no validation set evaluates on its test set. Beside that, an unmarked line could be either.
    const used = plain.has('validation') ? 'validation' : plain.has('unmarked') ? undefined : 'test';
    if (used) this.#warn(describe(marks), `Only the ${used} values count from now on.`);
    // One line such as `Training finished: loss=0.5` is not a series.
    else if (plain.has('test') || plain.values().every((count) => count > 1))
      this.#warn(describe(marks), 'All of them count.');
    return used === undefined || mark === used;
  }

  #warn(where: string, outcome: string): void {
    const { objective, warn } = this.#context;
    const advice = `Give each its own name, such as val_${objective}.`;
    warn('MetricAmbiguous', 'series', `"${objective}" is printed ${where}. ${outcome} ${advice}`);
  }
}
