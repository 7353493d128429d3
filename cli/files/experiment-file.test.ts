import { describe, expect, it } from 'vitest';
import { aliasBomb } from '../../operator/api/fixtures/refusals.ts';
import { fileWith, folderWith } from '../fixtures/scratch.ts';
import { readExperimentFile } from './experiment-file.ts';
import { readings, withConfigValue } from './fixtures/readings.ts';
import { InputError } from './input-error.ts';
import { readManifests } from './manifests.ts';
import { yamlDocument } from './output.ts';

const read = (content) => readExperimentFile(fileWith(content), 'local');
const clean = withConfigValue('|\n      größe 😀\n      two');
const json = () => JSON.stringify(readManifests(fileWith(clean)).objects[0], null, '\t');
const utf16 = (text) => Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`, 'utf16le');
const claim = 'apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: a}\n';

describe('files as people save them', () => {
  it.each([
    ['a byte-order mark', () => `\uFEFF${clean}`],
    ['CRLF', () => clean.replaceAll('\n', '\r\n')],
    ['CR', () => clean.replaceAll('\n', '\r')],
    ['UTF-16 from PowerShell', () => utf16(clean)],
    ['big-endian UTF-16', () => utf16(clean).swap16()],
    ['several documents', () => `---\n# first\n---\n${claim}---\n${clean}...\n---\n`],
    ['JSON with tabs', json],
    ['JSON in UTF-16', () => utf16(json())],
    ['a List', () => `{"apiVersion": "v1", "kind": "List", "items": [{"kind": "Trial"}, ${json()}]}`],
    ['empty fields', () => `${clean}  budget:\n  scheduler: null\nstatus:\n`],
  ])('reads %s like a clean file', (_, content) => {
    const { experiment, warnings } = read(content());
    expect(experiment.spec.config).toEqual({ value: 'größe 😀\ntwo\n' });
    expect(experiment).toEqual(read(clean).experiment);
    expect(warnings).toEqual([]);
  });

  it.each(readings)('reads %j as kubectl does', (yaml, value) => {
    expect(read(withConfigValue(yaml)).experiment.spec.config).toEqual({ value });
  });

  it.each([
    ['[no]', 'line 8: kubectl reads no as false, and so does Tunelet; write "no" for the text'],
    ['{n: 1}', 'kubectl reads the key n as false'],
    ['[\u00A01]', 'contains a no-break space'],
    ['{"a": NaN}', 'line 8: NaN is read as text'],
    ['[-Infinity]', '-Infinity is read as text'],
    ['010', 'reads 010 as 8'],
    ['12345678901234567891', 'too large to keep every digit'],
    ['{a: null}', 'spec.config.value.a: kubectl drops a null'],
    ['{a: 1, a: 2}', 'the key "a" is set twice'],
    ['{a: 1, <<: {a: 2}}', 'put << first'],
  ])('warns about %s', (yaml, message) => {
    expect(read(withConfigValue(yaml)).warnings).toEqual([expect.stringContaining(message)]);
  });

  it('warns about text that is not UTF-8', () => {
    expect(read(Buffer.from(withConfigValue('é'), 'latin1')).warnings).toEqual([
      expect.stringMatching(/^line 8: .*UTF-8/),
    ]);
  });
});

describe('invalid files', () => {
  it.each([
    ['nothing', '# a comment\n', 'is empty'],
    ['other objects', claim, 'only "PersistentVolumeClaim"'],
    ['a script', 'import torch\n', 'expected an object with apiVersion and kind'],
    ["Katib's Experiment", 'apiVersion: kubeflow.org/v1beta1\nkind: Experiment\n', 'tunelet import katib'],
    ['two Experiments', `${clean}---\n${clean}`, 'contains 2 Experiments'],
    ['another version', clean.replace('v1alpha1', 'v1'), 'apiVersion: must be tunelet.dev/v1alpha1'],
    ['a misspelt kind', clean.replace('Experiment', 'experiment'), 'kind: must be Experiment'],
    ['a field outside the spec', `${clean}budget: {}\n`, 'budget: unknown field; did you mean spec.budget?'],
    ['misspelt metadata', clean.replace('{name: reading}', '{name: a, lables: {}}'), 'did you mean "labels"?'],
    [
      'a numeric label',
      clean.replace('{name: reading}', '{name: a, labels: {v: 1}}'),
      'metadata.labels.v: must be a string',
    ],
    ['a long name', clean.replace('reading', 'a'.repeat(64)), 'metadata.name: has 64 characters'],
    ['a name that YAML reads as a boolean', `${clean}  parameters: [{name: y, choice: [1]}]`, 'reads y as true'],
    ['a Markdown fence', `\`\`\`yaml\n${clean}\`\`\`\n`, 'remove the Markdown fence\n  ```yaml'],
    ['a no-break space', clean.replace('kind: ', 'kind:\u00A0'), 'replace the no-break space'],
    ['a tab', clean.replace('  trainable', '\ttrainable'), 'line 5: Tabs are not allowed'],
    ['an open bracket', withConfigValue('[1, 2\n  budget: {}'), 'line 9: '],
    [
      'an unquoted placeholder',
      withConfigValue('[{{lr}}]'),
      'line 8: a key cannot be a map or a list; put a value that',
    ],
    ['an infinity', withConfigValue('.inf'), 'line 8: JSON cannot represent .inf'],
    ['an alias bomb', aliasBomb, 'exceeds the limit of 3 MiB'],
    ['deep nesting', withConfigValue('['.repeat(200) + ']'.repeat(200)), 'nested deeper than the limit'],
    ['a huge file', '#'.repeat(4 * 1024 * 1024), 'limit of 3 MiB for a file'],
    ['UTF-16 without a byte-order mark', utf16(clean).subarray(2), 'save it as UTF-8'],
  ])('refuses %s', (_, content, message) => {
    expect(() => read(content)).toThrow(message);
    expect(() => read(content)).toThrow(InputError);
  });

  it('names a path that is not a file', () => {
    const folder = folderWith({});
    expect(() => readExperimentFile(folder, 'local')).toThrow(`${folder}: is a folder`);
    expect(() => readExperimentFile(`${folder}/a`, 'local')).toThrow(`${folder}/a: no such file`);
  });
});

it('writes YAML that it reads back to the same values', () => {
  const texts = [
    'no',
    'y',
    '010',
    '1e-5',
    '1_000',
    '0b1',
    '~',
    '',
    '.inf',
    'NaN',
    '{{lr}}',
    '--a={{b}}',
    'a\nb',
    'http://a/b?c',
  ];
  const object = { kind: 'A', a: { b: { c: texts.map((text) => [text, { [text]: 1e-7 }]) } }, '<<': 1e21 };
  const written = yamlDocument(object).toString();
  expect(readManifests(fileWith(written))).toEqual({ objects: [object], warnings: [] });
  expect(written).toContain("'http://a/b?c'");
});
