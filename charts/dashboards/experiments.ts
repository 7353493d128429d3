import type { DashboardBuilder } from '@grafana/grafana-foundation-sdk/dashboard';
import { anyOf, board, figure, graph, labelVariable, listing } from './parts.ts';
import { experimentSeries } from './series.ts';

const series = experimentSeries('namespace=~"$namespace", experiment=~"$experiment"');
const inPhase = (phase: string): string => `sum(${series.of('phase', [], `phase="${phase}"`)})`;
const percent = [{ id: 'unit', value: 'percentunit' }];

const variables = ['namespace', 'experiment'].map((name) => `var-${name}=\${__data.fields.${name}}`).join('&');
const url = `/d/tunelet-experiment?\${datasource:queryparam}&${variables}&\${__url_time_range}`;
const opensExperiment = [{ id: 'links', value: [{ title: 'Open this experiment', url }] }];

export function experimentsDashboard(): DashboardBuilder {
  const overview = listing('Experiments', ['namespace', 'experiment', 'phase', 'metric', 'mode'], {
    best: series.of('best_value', ['metric', 'mode']),
    progress: series.progress,
    running: `(${series.of('phase', ['phase'])} == 1) * on (namespace, experiment) group_left ${series.trials('Running')}`,
    failed: series.trials('Failed'),
    'GPU hours': series.gpuHours,
    'in training': series.trainingShare,
  })
    .overrideByName('experiment', opensExperiment)
    .overrideByName('progress', percent)
    .overrideByName('in training', percent);
  const stalled = listing('Stalled, and why', ['namespace', 'experiment', 'reason'], {
    stalled: series.of('stalled', ['reason']),
  })
    .description('`kubectl describe experiment` has the whole message.')
    .height(6)
    .noValue('Nothing is stalled')
    .overrideByName('experiment', opensExperiment)
    .overrideByName('stalled', [{ id: 'custom.hidden', value: true }]);
  const share = `sum(${series.of('step_seconds_total')}) / sum(${series.of('slot_seconds_total')})`;

  return board('experiments', 'Experiments')
    .withVariable(anyOf(labelVariable('namespace', 'tunelet_experiment_phase')))
    .withVariable(anyOf(labelVariable('experiment', 'tunelet_experiment_phase{namespace=~"$namespace"}')))
    .withPanel(figure('Running', inPhase('Running')))
    .withPanel(figure('Stalled', `sum(${series.of('stalled')})`).noValue('0'))
    .withPanel(figure('Succeeded', inPhase('Succeeded')))
    .withPanel(figure('Failed', inPhase('Failed')))
    .withPanel(figure('GPU hours', `sum(${series.gpuHours})`).description('Over the whole life of these experiments.'))
    .withPanel(
      figure('Share in training', share, 'percentunit').description(
        'The part of slot time that is spent inside steps.',
      ),
    )
    .withPanel(overview)
    .withPanel(stalled)
    .withPanel(graph('Trials', { '{{phase}}': series.trialsByPhase }))
    .withPanel(graph('GPU hours so far', { '{{namespace}}/{{experiment}}': series.gpuHours }));
}
