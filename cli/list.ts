import { relative } from 'node:path';
import { type Command, Option } from 'commander';
import { durationText, valueText } from '../analysis/text.ts';
import { hoursText, type ListRow, progressText } from '../ui/listing.ts';
import { printWarnings, yamlText } from './files/output.ts';
import { type KubeOptions, withKubeOptions } from './kube-options.ts';
import { Catalog, RUNS_FOLDER } from './readers/catalog.ts';
import { clip } from './view/cells.ts';
import { tableText } from './view/table.ts';

export const CATALOG_HELP = `names, runs' folders or folders of runs (default: the namespace, and ${RUNS_FOLDER})`;

export function register(program: Command): void {
  withKubeOptions(program.command('list').description('print a row for each experiment, the newest first'))
    .argument('[experiments...]', CATALOG_HELP)
    .addOption(new Option('-o, --output <format>').choices(['table', 'json', 'yaml']).default('table'))
    .action(list);
}

function cellsOf(row: ListRow): string[] {
  const { name, phase, reason, metric, best, seconds, folder } = row;
  const age = row.created ? durationText((Date.now() - Date.parse(row.created)) / 1000) : '';
  const result = best === undefined ? '' : `${clip(metric ?? '', 24)}=${valueText(best)}`;
  const place = folder ? clip(relative('.', folder) || '.', 200) : 'cluster';
  return [name, phase, reason ?? '', progressText(row), result, durationText(seconds), hoursText(row), age, place];
}

async function list(targets: string[], options: KubeOptions & { output: string }): Promise<void> {
  const catalog = await Catalog.open(targets, options);
  const { rows, problems } = await catalog.list().finally(() => catalog.close());
  printWarnings(problems);
  if (problems.length > 0) process.exitCode = 1;
  const head = ['NAME', 'PHASE', 'REASON', 'TRIALS', 'BEST', 'TIME', 'GPU HOURS', 'AGE', 'WHERE'];
  if (options.output === 'json') console.log(JSON.stringify(rows, null, 2));
  else if (options.output === 'yaml') console.log(yamlText(rows).trimEnd());
  else if (rows.length > 0) console.log(tableText(head, rows.map(cellsOf)));
  else if (problems.length === 0) console.error('There are no experiments.');
}
