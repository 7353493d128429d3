import type { DashboardBuilder } from '@grafana/grafana-foundation-sdk/dashboard';
import { anyOf, board, experimentVariable, figure, graph, listing } from './parts.ts';
import { experimentSeries } from './series.ts';

const series = experimentSeries('=~');
const inPhase = (phase: string): string => `sum(${series.of('phase', [], `phase="${phase}"`)})`;
const percent = [{ id: 'unit', value: 'percentunit' }];

const variables = ['namespace', 'experiment'].map((name) => `var-${name}=\${__data.fields.${name}}`).join('&');
const url = `/d/tunelet-experiment?\${datasource:queryparam}&${variables}&\${__url_time_range}`;
const opensExperiment = [{ id: 'links', value: [{ title: 'Open this experiment', url }] }];

export function experimentsDashboard(): DashboardBuilder {
  const sortBy = ['namespace', 'experiment'];
  const values = {
    best: series.of('best_value', ['metric', 'mode']),
    progress: series.progress,
    running: `(${series.of('phase', ['phase'])} == 1) * on (namespace, experiment) group_left ${series.trials('Running')}`,
    failed: series.trials('Failed'),
    'GPU hours': series.gpuHours,
    'in training': series.trainingShare,
  };
  const overview = listing('Experiments', { labels: [...sortBy, 'phase', 'metric', 'mode'], values, sortBy })
    .overrideByName('experiment', opensExperiment)
    .overrideByName('progress', percent)
    .overrideByName('in training', percent);
  const stalled = listing('Stalled, and why', {
    labels: [...sortBy, 'reason'],
    values: { '': series.of('stalled', ['reason']) },
    sortBy,
  })
    .description('`kubectl describe experiment` has the whole message.')
    .height(6)
    .noValue('Nothing is stalled')
    .overrideByName('experiment', opensExperiment);
  const share = `sum(${series.of('step_seconds_total')}) / sum(${series.of('slot_seconds_total')})`;

  return board('experiments', 'Experiments')
    .withVariable(anyOf(experimentVariable('namespace', '!=""')))
    .withVariable(anyOf(experimentVariable('experiment', '=~"$namespace"')))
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
