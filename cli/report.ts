import { readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import type { KubeOptions } from './kube-options.ts';
import { experimentCommand, withReader } from './readers/open.ts';
import { reportDataOf } from './report/collect.ts';
import { pageOf } from './report/page.ts';

const BUNDLE = new URL(import.meta.url.endsWith('.ts') ? '../dist/report.js' : './report.js', import.meta.url);

export function register(program: Command): void {
  experimentCommand(program, 'report', 'write one HTML file that shows the search, and works offline')
    .option('--to <file>', 'where to write it (default: NAME-report.html)')
    .action(report);
}

function report(target: string, options: KubeOptions & { to?: string }): Promise<void> {
  return withReader(target, options, async (reader) => {
    const data = reportDataOf(await reader.read());
    const path = resolve(options.to ?? `${data.name}-report.html`);
    writeFileSync(path, pageOf(data, readFileSync(BUNDLE, 'utf8')));
    console.log(path);
  });
}
