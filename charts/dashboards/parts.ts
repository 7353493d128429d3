import * as common from '@grafana/grafana-foundation-sdk/common';
import * as dashboard from '@grafana/grafana-foundation-sdk/dashboard';
import * as prometheus from '@grafana/grafana-foundation-sdk/prometheus';
import * as stat from '@grafana/grafana-foundation-sdk/stat';
import * as table from '@grafana/grafana-foundation-sdk/table';
import * as timeseries from '@grafana/grafana-foundation-sdk/timeseries';
import { inNamespace } from './series.ts';

export const DATA_SOURCE = { type: 'prometheus', uid: '$datasource' };

/** A dashboard with the data source variable, and links to the other two. */
export function board(uid: string, title: string): dashboard.DashboardBuilder {
  const siblings = new dashboard.DashboardLinkBuilder('Tunelet')
    .type(dashboard.DashboardLinkType.Dashboards)
    .tags(['tunelet'])
    .keepTime(true);
  return new dashboard.DashboardBuilder(`Tunelet / ${title}`)
    .uid(`tunelet-${uid}`)
    .tags(['tunelet'])
    .refresh('30s')
    .time({ from: 'now-6h', to: 'now' })
    .tooltip(dashboard.DashboardCursorSync.Crosshair)
    .link(siblings)
    .withVariable(new dashboard.DatasourceVariableBuilder('datasource').label('Data source').type('prometheus'));
}

function variable(name: string, query: string): dashboard.QueryVariableBuilder {
  return new dashboard.QueryVariableBuilder(name)
    .label(name.charAt(0).toUpperCase() + name.slice(1))
    .datasource(DATA_SOURCE)
    .query(query)
    .refresh(dashboard.VariableRefresh.OnTimeRangeChanged)
    .sort(dashboard.VariableSort.AlphabeticalAsc);
}

/** A variable that offers the values of the label `name` on `series`. */
export function labelVariable(name: string, series: string): dashboard.QueryVariableBuilder {
  return variable(name, `label_values(${series}, ${name})`);
}

/** Offers the namespaces or the names of the experiments in the time range. `label_values` cannot merge two labels. */
export function experimentVariable(name: 'namespace' | 'experiment', matcher: string): dashboard.QueryVariableBuilder {
  // Every experiment has this series, whichever phase it is in.
  const seen = inNamespace(
    matcher,
    (filter) => `last_over_time(tunelet_experiment_phase{${filter}, phase="Running"}[$__range])`,
  );
  return variable(name, `query_result(count by (${name}) (${seen}))`).regex(`/${name}="([^"]+)"/`);
}

export function anyOf(menu: dashboard.QueryVariableBuilder): dashboard.QueryVariableBuilder {
  return menu.multi(true).includeAll(true).current({ text: 'All', value: '$__all' });
}

const target = (expression: string, index: number): prometheus.DataqueryBuilder =>
  new prometheus.DataqueryBuilder()
    .datasource(DATA_SOURCE)
    .expr(expression)
    .refId(String.fromCharCode(65 + index));

export function figure(title: string, expression: string, unit = 'none'): stat.PanelBuilder {
  return new stat.PanelBuilder()
    .title(title)
    .datasource(DATA_SOURCE)
    .span(4)
    .height(4)
    .unit(unit)
    .colorMode(common.BigValueColorMode.None)
    .graphMode(common.BigValueGraphMode.None)
    .reduceOptions(new common.ReduceDataOptionsBuilder().calcs(['lastNotNull']))
    .withTarget(target(expression, 0).instant());
}

/** `lines` maps each legend to its query. */
export function graph(title: string, lines: Record<string, string>, unit = 'none'): timeseries.PanelBuilder {
  const legend = new common.VizLegendOptionsBuilder()
    .showLegend(true)
    .displayMode(common.LegendDisplayMode.List)
    .placement(common.LegendPlacement.Bottom);
  return new timeseries.PanelBuilder()
    .title(title)
    .datasource(DATA_SOURCE)
    .span(12)
    .height(9)
    .unit(unit)
    .legend(legend)
    .targets(Object.entries(lines).map(([name, query], index) => target(query, index).legendFormat(name).range()));
}

interface Listing {
  labels: string[];
  /** Each column's query, by its heading. With an empty heading, the query gives rows and no column. */
  values: Record<string, string>;
  sortBy: string[];
}

/** One row for each set of labels: first the `labels`, then the `values`. */
export function listing(title: string, { labels, values, sortBy }: Listing): table.PanelBuilder {
  const targets = Object.values(values).map((query, index) =>
    target(query, index).instant().format(prometheus.PromQueryFormat.Table),
  );
  // Grafana names a value's column after its query only when there are several.
  const columns = targets.map((query) => (targets.length > 1 ? `Value #${query.build().refId}` : 'Value'));
  const headings = Object.keys(values);
  const hidden = ['Time', ...columns.filter((_, index) => !headings[index])];
  // Grafana sorts by one field at a time, and keeps the order of equal rows.
  const sorts = sortBy.toReversed().map((field) => ({ id: 'sortBy', options: { sort: [{ field }] } }));
  const layout = {
    excludeByName: Object.fromEntries(hidden.map((name) => [name, true])),
    indexByName: Object.fromEntries([...labels, ...columns].map((name, index) => [name, index])),
    renameByName: Object.fromEntries(
      headings.flatMap((heading, index) => (heading ? [[columns[index], heading]] : [])),
    ),
  };
  return new table.PanelBuilder()
    .title(title)
    .datasource(DATA_SOURCE)
    .span(24)
    .height(9)
    .targets(targets)
    .transformations([{ id: 'merge', options: {} }, { id: 'organize', options: layout }, ...sorts]);
}
