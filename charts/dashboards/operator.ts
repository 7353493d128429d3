import { LineInterpolation } from '@grafana/grafana-foundation-sdk/common';
import type { DashboardBuilder } from '@grafana/grafana-foundation-sdk/dashboard';
import { anyOf, board, figure, graph, labelVariable } from './parts.ts';

/** Here `namespace` is the operator's own. */
const own = (name: string): string => `tunelet_operator_${name}{namespace=~"$namespace"}`;
const rate = (name: string): string => `rate(${own(name)}[$__rate_interval])`;
const quantile = (q: number): string =>
  `histogram_quantile(${q}, sum by (le, step) (${rate('reconcile_seconds_bucket')}))`;
/** Every Node process has these series, so they are narrowed to the operator's pods. */
const ofOperator = (query: string): string => `max by (pod) (${query} and on (namespace, pod) ${own('leader')})`;

export function operatorDashboard(): DashboardBuilder {
  const queues = {
    'experiments to read': `sum(${own('queue_depth')})`,
    'requests delayed by the rate limit': `sum(${own('api_waiting_requests')})`,
  };
  const errors = {
    'API errors': `sum(${rate('api_errors_total')})`,
    'failed reconciles': `sum(${rate('reconcile_errors_total')})`,
    'broken watches': `sum(${rate('watch_restarts_total')}) or 0 * sum(${own('leader')})`,
  };
  const leadership = graph('Leadership', { '{{pod}}': `max by (pod) (${own('leader')})` });

  return board('operator', 'Operator')
    .withVariable(anyOf(labelVariable('namespace', 'tunelet_operator_leader')))
    .withPanel(figure('Leaders', `sum(${own('leader')})`).span(6))
    .withPanel(figure('Replicas', `count(${own('leader')})`).span(6))
    .withPanel(figure('Active experiments', `sum(${own('sessions')})`).span(6))
    .withPanel(figure('Worker pods', `sum(${own('workers')})`).span(6))
    .withPanel(graph('Queues', queues).min(0))
    .withPanel(graph('Reconcile time', { '{{step}}, median': quantile(0.5), '{{step}}, 99%': quantile(0.99) }, 's'))
    .withPanel(
      graph(
        'API requests',
        { '{{method}} {{code}}': `sum by (method, code) (${rate('api_requests_total')})` },
        'reqps',
      ),
    )
    .withPanel(graph('Errors', errors, 'ops').min(0))
    .withPanel(leadership.lineInterpolation(LineInterpolation.StepAfter).span(8))
    .withPanel(
      graph('CPU cores', { '{{pod}}': ofOperator('rate(process_cpu_seconds_total[$__rate_interval])') }).span(8),
    )
    .withPanel(graph('Memory', { '{{pod}}': ofOperator('process_resident_memory_bytes') }, 'bytes').span(8));
}
