/** Queries over the experiments that `selector` picks. */
export function experimentSeries(selector: string) {
  /** Around a failover two replicas report the same experiment, so each query first takes one value of the two. */
  const of = (name: string, labels: string[] = [], filter = ''): string =>
    `max by (${['namespace', 'experiment', ...labels].join(', ')}) ` +
    `(tunelet_experiment_${name}{${[selector, filter].filter(Boolean).join(', ')}})`;
  const trials = (phases: string): string =>
    `sum by (namespace, experiment) (${of('trials', ['phase'], `phase=~"${phases}"`)})`;
  return {
    of,
    trials,
    progress: `${trials('Succeeded|Stopped|Failed')} / ${of('planned_trials')}`,
    gpuHours: `${of('gpu_seconds_total')} / 3600`,
    trainingShare: `${of('step_seconds_total')} / (${of('slot_seconds_total')} > 0)`,
    trialsByPhase: `sum by (phase) (${of('trials', ['phase'])})`,
  };
}
