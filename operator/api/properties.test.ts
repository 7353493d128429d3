import { Ajv } from 'ajv';
import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { configText } from '../../trial-runner/runner/hosts/config.ts';
import { gridSize, pickAlgorithm, suggest } from '../search/index.ts';
import { editorSchema } from './crd/editor-schema.ts';
import { editedSpecs, validSpecs } from './fixtures/generated-specs.ts';
import { base } from './fixtures/refusals.ts';
import { API_VERSION } from './names.ts';
import { spaceSize } from './rules/domain.ts';
import { specSchema } from './spec.ts';
import { validateChange, validateSpec } from './validate.ts';

const holds = (arbitrary, predicate, numRuns) => fc.assert(fc.property(arbitrary, predicate), { seed: 2024, numRuns });
const fitsEditor = new Ajv({ strict: false }).compile(editorSchema());
const fileOf = (spec) => ({ apiVersion: API_VERSION, kind: 'Experiment', metadata: { name: 'a' }, spec });

it('accepts a valid spec, and again with its defaults, as the same spec', async () => {
  await holds(
    validSpecs,
    (input) => {
      const first = validateSpec(input, 'cluster');
      expect(first.errors).toBeUndefined();
      const second = validateSpec(JSON.parse(JSON.stringify(first.spec)), 'local');
      expect(second).toEqual(first);
      expect(validateChange(first.spec, second.spec)).toEqual([]);
    },
    300,
  );
});

it('accepts or refuses any value in any field, and starts each error with a path', async () => {
  const field = fc.constantFrom(...Object.keys(specSchema.shape));
  const inField = fc.tuple(field, fc.anything({ maxDepth: 3 })).map(([name, value]) => ({ ...base, [name]: value }));
  const inPod = fc.dictionary(
    fc.constantFrom('containers', 'volumes', 'initContainers'),
    fc.jsonValue({ maxDepth: 3 }),
  );
  const asText = fc.string({ unit: fc.constantFrom(...'a:-[]{}&*!|>,"\'#? \n', '<<', '---') });
  const inputs = fc.oneof(
    fc.anything(),
    inField,
    editedSpecs,
    inPod.map((spec) => ({ ...base, template: { spec } })),
    asText.map((text) => ({ ...base, configText: text })),
  );
  await holds(
    inputs,
    (input) => {
      const result = validateSpec(input, 'cluster');
      expect(result.ok || result.errors.length > 0).toBe(true);
      for (const error of result.errors ?? []) expect(error).toMatch(/^spec([.[].*)?: \S/s);
    },
    2000,
  );
});

it('lets through only specs that the search, the runner and the editor schema can take', async () => {
  const counts = { accepted: 0, refused: 0 };
  await holds(
    editedSpecs,
    (input) => {
      const { ok, spec } = validateSpec(input, 'local');
      counts[ok ? 'accepted' : 'refused'] += 1;
      if (!ok) return;
      expect(fitsEditor(fileOf(input))).toBe(true);
      const { parameters, objectives, search } = spec;
      const request = {
        parameters,
        objectives,
        seed: 1,
        number: 1,
        initial: search.initial ?? [],
        history: [],
        prior: [],
      };
      const values = suggest({ ...request, algorithm: pickAlgorithm(spec) }) ?? {};
      expect(JSON.parse(JSON.stringify(values))).toEqual(values);
      expect(configText({ ...spec, floats: [] }, values)).toMatch(/^\{/);
    },
    1000,
  );
  expect(Math.min(counts.accepted, counts.refused)).toBeGreaterThan(100);
});

it('counts a space as the search enumerates it', async () => {
  await holds(
    validSpecs,
    (input) => {
      const { parameters } = validateSpec(input, 'local').spec;
      expect(spaceSize(parameters)).toBe(gridSize(parameters) ?? Infinity);
    },
    500,
  );
});

it('marks slips in an editor', () => {
  for (const slip of [{ budgt: {} }, { trainable: {} }, { parameters: [{ name: 'a' }] }, { budget: { trials: 0 } }]) {
    expect(fitsEditor(fileOf({ ...base, ...slip }))).toBe(false);
  }
});
