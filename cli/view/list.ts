import { pipeline } from 'node:stream/promises';
import { Option } from 'commander';
import type { RunView } from '../../operator/local/folder.ts';
import { yamlText } from '../files/output.ts';

export type ListFormat = 'json' | 'yaml';

export function listOption(): Option {
  return new Option('-o, --output <format>', 'print the Experiment and its Trials as a List').choices(['json', 'yaml']);
}

function* asJson(run: RunView): Generator<string> {
  const item = (object: object): string => `\n${JSON.stringify(object, null, 2)}`.replaceAll('\n', '\n    ');
  yield `{\n  "apiVersion": "v1",\n  "kind": "List",\n  "items": [${item(run.experiment)}`;
  for (const trial of run.trials()) yield `,${item(trial)}`;
  yield '\n  ],\n  "metadata": {\n    "resourceVersion": ""\n  }\n}\n';
}

function* asYaml(run: RunView): Generator<string> {
  const item = (object: object): string => yamlText({ items: [object] }).slice('items:\n'.length);
  yield `apiVersion: v1\nkind: List\nitems:\n${item(run.experiment)}`;
  for (const trial of run.trials()) yield item(trial);
  yield yamlText({ metadata: { resourceVersion: '' } });
}

/** What `kubectl get experiments,trials` prints, one object at a time: the whole can be too long for a string. */
export function listChunks(run: RunView, format: ListFormat): Generator<string> {
  return format === 'yaml' ? asYaml(run) : asJson(run);
}

export function printList(run: RunView, format: ListFormat): Promise<void> {
  return pipeline(listChunks(run, format), process.stdout, { end: false });
}
