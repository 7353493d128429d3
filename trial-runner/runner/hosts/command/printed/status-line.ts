import { quote, type Warn } from '../reading.ts';

/** This many redraws that each became a result show that the line is a running value. */
const MANY_REDRAWS = 3;

/** One drawing of a status line that has the objective. */
export interface Redraw {
  text: string;
  epoch: unknown;
  value: unknown;
  endsLine: boolean;
  /** Makes it a result. */
  give(): void;
}

/** A line with no bar that a script draws over itself with `\r`. Of each epoch, only its last state is a result. */
export class StatusLine {
  readonly #clock: string | undefined;
  readonly #warn: Warn;
  #held: Redraw | undefined;
  #last: Redraw | undefined;
  #drawsInEpoch = 0;
  /** A script that draws once for each epoch need not wait for its next epoch. */
  #drawsOnce = false;
  #given = 0;

  /** `clock` is the metric of `progress`. */
  constructor(clock: string | undefined, warn: Warn) {
    this.#clock = clock;
    this.#warn = warn;
  }

  add(redraw: Redraw): void {
    const last = this.#last;
    const isSameEpoch = last !== undefined && redraw.epoch === last.epoch;
    if (!isSameEpoch) this.flush();
    this.#drawsOnce = !isSameEpoch && this.#drawsInEpoch === 1;
    this.#drawsInEpoch = isSameEpoch ? this.#drawsInEpoch + 1 : 1;
    this.#last = redraw;
    const isRepeat = isSameEpoch && !last.endsLine && Object.is(redraw.value, last.value);
    if (isRepeat && !this.#held) return;
    this.#held = redraw;
    // A clock of steps needs the draws inside an epoch.
    const countsEpochs = redraw.epoch !== undefined && /^epoch$/i.test(this.#clock ?? 'epoch');
    if (redraw.endsLine || this.#drawsOnce || !countsEpochs) this.flush();
    if (countsEpochs || redraw.endsLine || this.#clock !== undefined || ++this.#given !== MANY_REDRAWS) return;
    const problem = `Each redraw of the line "${quote(redraw.text)}" counts as an iteration.`;
    const advice = 'Print the epoch in it, set progress, or give the running value another name.';
    this.#warn('MetricAmbiguous', 'redraws', `${problem} ${advice}`);
  }

  /** The script has printed something else, waits, or has exited. */
  flush(): void {
    const held = this.#held;
    this.#held = undefined;
    held?.give();
  }
}
