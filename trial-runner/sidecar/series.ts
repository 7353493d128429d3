import { Counter, Gauge, Registry } from 'prom-client';
import type { Runner } from '../runner/contract.ts';
import { typedFloat } from '../runner/hosts/config.ts';

/** A report already holds at most 64 metrics. */
const MAX_PARAMETERS = 64;
const MAX_VALUE_CHARACTERS = 128;
const TRIAL_LABELS = ['namespace', 'experiment', 'trial'];

/**
 * The Prometheus metrics of the running trials. They are rebuilt for each scrape, so a trial that has ended disappears.
 */
export async function exposition(running: ReturnType<Runner['running']>, worker = ''): Promise<[string, string]> {
  const registry = new Registry();
  const options = (name: string, help: string, labels: string[]) => ({
    name: `tunelet_trial_${name}`,
    help,
    labelNames: [...TRIAL_LABELS, ...labels],
    registers: [registry],
  });
  const gauge = (name: string, help: string, ...labels: string[]): Gauge => new Gauge(options(name, help, labels));
  const info = gauge('info', 'Always 1. `worker` is the pod that runs the trial.', 'worker');
  const metric = gauge('metric', 'The latest finite value of a metric.', 'metric');
  const objective = gauge('objective', 'The first objective, by its scope.', 'metric', 'mode');
  const iteration = gauge('iteration', "The iterations that trained the model, including a donor's.");
  const attempt = gauge('attempt', 'Counts every start from 0: exploits, retries and resumptions.');
  const exploit = gauge('exploit_iteration', "The iteration of the donor's checkpoint at the latest exploit.");
  const parameter = gauge('parameter', 'The current value of a numeric parameter.', 'parameter');
  const choice = gauge('parameter_info', 'Always 1. `value` is that of any other parameter.', 'parameter', 'value');
  const stepSeconds = new Counter(options('step_seconds_total', "This attempt's time inside steps.", []));
  const slotSeconds = new Counter(options('slot_seconds_total', "This attempt's time in its slot.", []));

  for (const { settings, assignment, report } of running) {
    const { namespace, name: experiment } = settings.experiment;
    const labels = { namespace, experiment, trial: assignment.name };
    info.set({ ...labels, worker }, 1);
    attempt.set(labels, assignment.attempt);
    stepSeconds.inc(labels, report.stepSeconds);
    slotSeconds.inc(labels, report.seconds);
    if (!report.blank) iteration.set(labels, report.iteration);
    if (assignment.restore) exploit.set(labels, assignment.restore.iteration);
    const [first] = settings.objectives;
    const [score] = report.values;
    if (first && typeof score === 'number') objective.set({ ...labels, metric: first.metric, mode: first.mode }, score);
    // Two ill-formed names may be the same bytes, and Prometheus drops a scrape that repeats a series.
    for (const [name, value] of Object.entries(report.metrics))
      metric.set({ ...labels, metric: name.toWellFormed() }, value);
    for (const [name, value] of Object.entries(assignment.parameters).slice(0, MAX_PARAMETERS)) {
      const number = typeof value === 'number' ? value : typedFloat(value);
      if (number !== undefined) parameter.set({ ...labels, parameter: name }, number);
      else {
        const text = typeof value === 'string' ? value : JSON.stringify(value);
        choice.set({ ...labels, parameter: name, value: text.slice(0, MAX_VALUE_CHARACTERS) }, 1);
      }
    }
  }
  return [registry.contentType, await registry.metrics()];
}
