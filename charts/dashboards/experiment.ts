import { LineInterpolation } from '@grafana/grafana-foundation-sdk/common';
import { AnnotationQueryBuilder, type DashboardBuilder } from '@grafana/grafana-foundation-sdk/dashboard';
import { anyOf, board, DATA_SOURCE, experimentVariable, figure, graph, labelVariable, listing } from './parts.ts';
import { experimentSeries } from './series.ts';

/** A trial's pod is in its experiment's namespace, so this holds with and without honorLabels. */
const SELECTOR = 'namespace="$namespace", experiment="$experiment"';
const series = experimentSeries('=');

/** A trial moves from pod to pod. Dropping the pod's labels keeps its line in one piece. */
const byTrial = (name: string, filter?: string): string =>
  `max by (trial) (tunelet_trial_${name}{${filter ? `${SELECTOR}, ${filter}` : SELECTOR}})`;

/** Has a sample where a trial's donor iteration differs from the last one seen, also across a pause. */
const donor = byTrial('exploit_iteration');
const EXPLOITS = `${donor} unless ${donor} == last_over_time(${donor}[6h:$__interval] offset $__interval)`;

/** A MIG device, which has a `GPU_I_ID`, has no GPU_UTIL or one of 0. Its use is in a profiling metric, from 0 to 1. */
const gpuUse = (filter: string): string =>
  `DCGM_FI_DEV_GPU_UTIL{${filter}, GPU_I_ID=""} or 100 * DCGM_FI_PROF_GR_ENGINE_ACTIVE{${filter}}`;
const gpuMemory = (filter: string): string => `DCGM_FI_DEV_FB_USED{${filter}}`;

/** dcgm-exporter names the pod that holds a GPU in `pod`, which a scrape without honorLabels renames. */
function gpuByTrial(select: (filter: string) => string): string {
  const asWorker = (filter: string, label: string): string =>
    `label_replace(${select(filter)}, "worker", "$1", "${label}", "(.+)")`;
  const renamed = asWorker('exported_namespace="$namespace"', 'exported_pod');
  const plain = asWorker('namespace="$namespace", exported_pod=""', 'pod');
  const trials = `max by (trial, worker) (tunelet_trial_info{${SELECTOR}})`;
  return `max by (trial) (${trials} * on (worker) group_left avg by (worker) (${renamed} or ${plain}))`;
}

export function experimentDashboard(): DashboardBuilder {
  const exploits = new AnnotationQueryBuilder()
    .name('Exploits')
    .datasource(DATA_SOURCE)
    .enable(true)
    .iconColor('orange')
    .expr(EXPLOITS)
    .step('15s')
    .titleFormat('Exploit')
    .textFormat('{{trial}} continues from a donor checkpoint');
  const parameter = byTrial('parameter', 'parameter=~"$parameter"');
  const parameters = graph('$parameter', {
    '{{trial}}': parameter,
    '{{trial}} exploit': `${parameter} and on (trial) (${EXPLOITS})`,
  })
    .description('A dot marks the value that an exploit gave.')
    .lineInterpolation(LineInterpolation.StepAfter)
    .overrideByQuery('B', [
      { id: 'custom.drawStyle', value: 'points' },
      { id: 'custom.pointSize', value: 9 },
      { id: 'custom.hideFrom', value: { legend: true, tooltip: false, viz: false } },
    ])
    .span(24)
    .repeat('parameter')
    .repeatDirection('h')
    .maxPerRow(3);
  const leaders = (name: string): string =>
    `max by (trial, parameters) (${series.of(`leaderboard_${name}`, ['trial', 'parameters'])})`;
  // The operator's rank also settles ties, as `status.best` does.
  const leaderboard = listing('Leaderboard', {
    labels: ['trial', 'parameters'],
    values: { value: leaders('value'), rank: leaders('rank') },
    sortBy: ['rank'],
  });

  return board('experiment', 'Experiment')
    .withVariable(experimentVariable('namespace', '!=""'))
    .withVariable(experimentVariable('experiment', '="$namespace"'))
    .withVariable(anyOf(labelVariable('metric', `tunelet_trial_metric{${SELECTOR}}`)))
    .withVariable(anyOf(labelVariable('parameter', `tunelet_trial_parameter{${SELECTOR}}`)))
    .annotation(exploits)
    .withPanel(figure('Best', series.of('best_value')))
    .withPanel(figure('Progress', series.progress, 'percentunit'))
    .withPanel(figure('Running trials', series.trials('Running')))
    .withPanel(figure('Exploits', series.of('exploits_total')))
    .withPanel(figure('GPU hours', series.gpuHours))
    .withPanel(figure('Share in training', series.trainingShare, 'percentunit'))
    .withPanel(graph('Learning curves', { '{{trial}}': byTrial('objective') }).description('The first objective.'))
    .withPanel(
      graph('Best so far', { '{{metric}}': series.of('best_value', ['metric']) }).lineInterpolation(
        LineInterpolation.StepAfter,
      ),
    )
    .withPanel(leaderboard)
    .withPanel(parameters)
    .withPanel(
      graph('GPU use', { '{{trial}}': gpuByTrial(gpuUse) }, 'percent')
        .min(0)
        .max(100),
    )
    .withPanel(graph('GPU memory', { '{{trial}}': gpuByTrial(gpuMemory) }, 'mbytes').min(0))
    .withPanel(graph('Iteration', { '{{trial}}': byTrial('iteration') }))
    .withPanel(graph('Trials', { '{{phase}}': series.trialsByPhase }))
    .withPanel(
      graph('$metric', { '{{trial}}': byTrial('metric', 'metric=~"$metric"') })
        .span(24)
        .repeat('metric')
        .repeatDirection('h')
        .maxPerRow(3),
    );
}
