// Writes the files that follow from operator/api and the chart's sources. With --check it writes nothing, and fails if one is stale.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parseArgs } from 'node:util';
import { stringify } from 'yaml';
import { chartFiles } from '../charts/generated-files.ts';
import { customResourceDefinition, experimentKind, type Kind, trialKind } from '../operator/api/crd/definitions.ts';
import { editorSchema } from '../operator/api/crd/editor-schema.ts';
import { referencePage } from '../operator/api/crd/reference.ts';
import { reasonsPage } from '../reasons/page.ts';
import { ROOT } from './paths.ts';

function definitionFiles(kind: Kind): [string, string][] {
  const yaml = stringify(customResourceDefinition(kind), {
    version: '1.1',
    aliasDuplicateObjects: false,
    lineWidth: 0,
  });
  const text = `# Generated from operator/api by \`npm run generate\`.\n${yaml}`;
  return ['crds', 'charts/tunelet/crds-source'].map((folder) => [`${folder}/${kind.kind.toLowerCase()}s.yaml`, text]);
}

/**
 * Released projects name the schema by its path in crds/, where `kubectl apply -f crds/` reads it too. So there it is also
 * a List. A schema's `items` may not be empty, so it repeats the smaller CRD. Validators use `items` only for arrays.
 */
function asManifest(schema: object, kind: Kind): object {
  const $comment =
    'The same as schema/experiment.schema.json. apiVersion, kind and items let kubectl read this folder.';
  return { $comment, ...schema, apiVersion: 'v1', kind: 'List', items: [customResourceDefinition(kind)] };
}

const json = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;

const { values } = parseArgs({ options: { check: { type: 'boolean' }, root: { type: 'string', default: ROOT } } });
const [experiment, trial] = [experimentKind(), trialKind()];
const files: [string, string][] = [
  ...definitionFiles(experiment),
  ...definitionFiles(trial),
  ['schema/experiment.schema.json', json(editorSchema())],
  ['crds/experiment.schema.json', json(asManifest(editorSchema(), trial))],
  ['docs/reference.md', referencePage(experiment, trial)],
  ['docs/reasons.md', reasonsPage()],
  ...chartFiles(),
];

for (const [name, text] of files) {
  const path = join(values.root, name);
  if (existsSync(path) && readFileSync(path, 'utf8') === text) continue;
  if (values.check) {
    console.error(`${name} is stale: run \`npm run generate\``);
    process.exitCode = 1;
  } else {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
    console.log(`wrote ${name}`);
  }
}
