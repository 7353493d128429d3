import { Option } from 'commander';
import type { Run } from '../../operator/local/folder.ts';
import { yamlText } from '../files/output.ts';

export type ListFormat = 'json' | 'yaml';

export function listOption(): Option {
  return new Option('-o, --output <format>', 'print the Experiment and its Trials as a List').choices(['json', 'yaml']);
}

/** What `kubectl get experiments,trials` prints in that format. */
export function listText({ experiment, trials }: Run, format: ListFormat): string {
  const list = { apiVersion: 'v1', kind: 'List', items: [experiment, ...trials], metadata: { resourceVersion: '' } };
  return format === 'yaml' ? yamlText(list) : `${JSON.stringify(list, null, 2)}\n`;
}
