/**
 * What `select` finds in a namespace. `matcher` is such as `="ml"`, and `select` takes the label filter.
 * A scrape without honorLabels, as on OpenShift, moves a series' own `namespace` to `exported_namespace`.
 */
export function inNamespace(matcher: string, select: (filter: string) => string): string {
  const moved = select(`exported_namespace${matcher}`);
  const kept = select(`namespace${matcher}, exported_namespace=""`);
  return `label_replace(${moved}, "namespace", "$1", "exported_namespace", "(.+)") or ${kept}`;
}

/** Queries over the experiments that the variables pick: one with `=`, or several with `=~`. */
export function experimentSeries(match: '=' | '=~') {
  const select = (name: string, filter: string): string =>
    inNamespace(`${match}"$namespace"`, (namespace) => {
      const filters = [namespace, `experiment${match}"$experiment"`, filter].filter(Boolean);
      return `tunelet_experiment_${name}{${filters.join(', ')}}`;
    });
  /** Around a failover two replicas report the same experiment, so each query first takes one value of the two. */
  const of = (name: string, labels: string[] = [], filter = ''): string =>
    `max by (${['namespace', 'experiment', ...labels].join(', ')}) (${select(name, filter)})`;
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
