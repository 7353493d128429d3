import type { DashboardBuilder } from '@grafana/grafana-foundation-sdk/dashboard';
import * as z from 'zod';
import { experimentDashboard } from './dashboards/experiment.ts';
import { experimentsDashboard } from './dashboards/experiments.ts';
import { operatorDashboard } from './dashboards/operator.ts';
import { valuesSchema } from './values-schema.ts';

function numbered(builder: DashboardBuilder): object {
  const dashboard = builder.build();
  return { ...dashboard, panels: dashboard.panels?.map((panel, index) => ({ ...panel, id: index + 1 })) };
}

/** The chart's generated files, as pairs of path and text. */
export function chartFiles(): [string, string][] {
  return Object.entries({
    'values.schema.json': z.toJSONSchema(valuesSchema, { target: 'draft-7' }),
    'dashboards/experiments.json': numbered(experimentsDashboard()),
    'dashboards/experiment.json': numbered(experimentDashboard()),
    'dashboards/operator.json': numbered(operatorDashboard()),
  }).map(([name, contents]) => [`charts/tunelet/${name}`, `${JSON.stringify(contents, null, 2)}\n`]);
}
