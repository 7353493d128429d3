import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import { reportDataOf } from '../ui/collect.ts';
import { pageOf } from '../ui/page.ts';
import { browserScript } from './browser-script.ts';
import type { KubeOptions } from './kube-options.ts';
import { experimentCommand, labelsOf, withReaders } from './readers/open.ts';

export function register(program: Command): void {
  experimentCommand(program, 'report', 'write one HTML file that shows the search, and works offline')
    .argument('[others...]', 'more experiments, to compare them')
    .option('--to <file>', 'where to write it (default: NAME-report.html)')
    .action(report);
}

function report(first: string, others: string[], options: KubeOptions & { to?: string }): Promise<void> {
  const targets = [first, ...others];
  return withReaders(targets, options, async (readers) => {
    const runs = await Promise.all(readers.map((reader) => reader.read()));
    const labels = labelsOf(runs, targets);
    const all = runs.map((run, i) => ({ ...reportDataOf(run), name: labels[i] as string }));
    const name = `${runs[0]?.experiment.metadata.name}${others.length > 0 ? '-comparison' : ''}`;
    const path = resolve(options.to ?? `${name}-report.html`);
    writeFileSync(path, pageOf(browserScript('report.js'), all));
    console.log(path);
  });
}
