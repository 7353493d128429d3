import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { type Command, Option } from 'commander';
import { rankTrials, scored } from '../analysis/ranking.ts';
import { valueText } from '../analysis/text.ts';
import type { Json } from '../operator/api/parameter.ts';
import { nameList } from '../operator/api/rules/findings.ts';
import type { Trial } from '../operator/api/trial.ts';
import type { Run } from '../operator/local/folder.ts';
import { RESULTS_FILE } from '../trial-runner/protocol/layout.ts';
import { printWarnings, yamlText } from './files/output.ts';
import type { KubeOptions } from './kube-options.ts';
import { attemptsWith, stepsOfTrial } from './readers/attempts.ts';
import { type AnyReader, experimentCommand, labelsOf, pickTrial, rootOf, withReaders } from './readers/open.ts';
import { clip } from './view/cells.ts';
import { csvLine } from './view/csv.ts';
import { flatten, orderColumns, type Row, stepRow, trialRow } from './view/rows.ts';
import { tableLine } from './view/table.ts';

interface Options extends KubeOptions {
  output: keyof typeof FORMATS;
  steps?: boolean;
  trial?: string;
}

/** Can be iterated more than once, so that finding the columns of millions of steps does not keep them in memory. */
type Rows = () => Iterable<Row> | AsyncIterable<Row>;

const FORMATS = { table: asTable, json: asJson, yaml: asYaml, csv: asCsv };
/** A table's other cells are cut at 32 characters. */
const CELL_WIDTHS: Record<string, number> = { experiment: 63, trial: 63, message: 200 };

export function register(program: Command): void {
  experimentCommand(program, 'results', 'print a row for each trial, best first, or a row for each step')
    .argument('[others...]', 'more experiments, to compare them')
    .addOption(new Option('-o, --output <format>').choices(Object.keys(FORMATS)).default('table'))
    .option('--steps', 'a row for each result that a trial reported')
    .option('--trial <name>', 'only this trial, by name or number')
    .action(results);
}

function results(first: string, others: string[], options: Options): Promise<void> {
  const targets = [first, ...others];
  return withReaders(targets, options, async (readers) => {
    const runs = await Promise.all(readers.map((reader) => reader.read()));
    const tables = await Promise.all(runs.map((run, i) => rowsOf(readers[i] as AnyReader, run, options)));
    const rows = others.length === 0 ? (tables[0] as Rows) : merged(runs, tables, labelsOf(runs, targets), options);
    await pipeline(FORMATS[options.output](rows), process.stdout, { end: false });
  });
}

async function rowsOf(reader: AnyReader, run: Run, options: Options): Promise<Rows> {
  const trials = options.trial === undefined ? run.trials : [pickTrial(run, options.trial)];
  if (!options.steps) return () => rankTrials(run.experiment, trials).map(trialRow);
  const folder = await reader.attemptFiles(join(rootOf(run), 'trials'), RESULTS_FILE);
  warnOfMissingSteps(trials, folder);
  return () => stepRows(trials, folder);
}

/** One ranking if all have the same first objective, and otherwise one experiment after the other. */
function merged(runs: Run[], tables: Rows[], labels: string[], { steps }: Options): Rows {
  const objectives = runs.map(({ experiment }) => experiment.spec.objectives[0]);
  const areComparable =
    new Set(objectives.map((objective) => JSON.stringify([objective?.metric, objective?.mode]))).size === 1;
  if (!areComparable) printWarnings(['the experiments have different objectives, so each is ranked by itself']);
  async function* inTurn(): AsyncGenerator<Row> {
    for (const [i, rows] of tables.entries()) for await (const row of rows()) yield { experiment: labels[i], ...row };
  }
  if (steps || !areComparable) return inTurn;
  const ranked = runs
    .flatMap(({ experiment, trials }, i) => {
      const scores = new Map(trials.map((trial) => [trial.metadata.name, scored(experiment, trial).score]));
      const rows = [...((tables[i] as Rows)() as Iterable<Row>)];
      return rows.map((row) => ({
        row: { experiment: labels[i], ...row },
        score: scores.get(row.trial as string) ?? 0,
      }));
    })
    .sort((a, b) => b.score - a.score || 0);
  return () => ranked.map(({ row }) => row);
}

function warnOfMissingSteps(trials: Trial[], folder: string): void {
  const missing = trials.filter(
    ({ spec, status }) =>
      status?.iteration && attemptsWith(join(folder, String(spec.number)), RESULTS_FILE).length === 0,
  );
  const names = nameList(missing.map(({ metadata }) => metadata.name));
  if (missing.length > 0) printWarnings([`the experiment's folder has no ${RESULTS_FILE} of ${names}`]);
}

async function* stepRows(trials: Trial[], folder: string): AsyncGenerator<Row> {
  for (const trial of trials) {
    for await (const { attempt, step, superseded } of stepsOfTrial(join(folder, String(trial.spec.number))))
      yield { ...stepRow(trial, attempt, step), ...(superseded && { superseded }) };
  }
}

async function* asJson(rows: Rows): AsyncGenerator<string> {
  let separator = '';
  yield '[';
  for await (const row of rows()) {
    yield `${separator}\n  ${JSON.stringify(row)}`;
    separator = ',';
  }
  yield '\n]\n';
}

async function* asYaml(rows: Rows): AsyncGenerator<string> {
  let count = 0;
  for await (const row of rows()) {
    count++;
    yield yamlText([row]);
  }
  if (count === 0) yield yamlText([]);
}

async function* asCsv(rows: Rows): AsyncGenerator<string> {
  const names = new Set(['trial']);
  for await (const row of rows()) for (const name of flatten(row).keys()) names.add(name);
  const columns = orderColumns(names);
  yield csvLine(columns);
  for await (const row of rows()) {
    const cells = flatten(row);
    yield csvLine(columns.map((name) => cells.get(name)));
  }
}

async function* asTable(rows: Rows): AsyncGenerator<string> {
  const cellText = (name: string, value: unknown): string =>
    typeof value === 'number' ? valueText(value) : clip(valueText(value as Json), CELL_WIDTHS[name] ?? 32);
  const widest = new Map([['trial', 0]]);
  for await (const row of rows()) {
    for (const [name, value] of flatten(row)) {
      if (value === undefined || name === 'checkpoint' || name === 'time') continue;
      widest.set(name, Math.max(widest.get(name) ?? 0, cellText(name, value).length));
    }
  }
  const columns = orderColumns(new Set(widest.keys()));
  const head = columns.map((name) =>
    name.includes('/') ? clip(name.slice(name.indexOf('/') + 1), 32) : name.toUpperCase(),
  );
  const widths = columns.map((name, index) => Math.max(widest.get(name) ?? 0, head[index]?.length ?? 0));
  yield `${tableLine(head, widths)}\n`;
  for await (const row of rows()) {
    const cells = flatten(row);
    const texts = columns.map((name) => cellText(name, cells.get(name)));
    yield `${tableLine(texts, widths)}\n`;
  }
}
