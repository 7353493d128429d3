import { expect, test } from 'vitest';
import { specWith } from '../fixtures/pods.ts';
import { ApiError } from '../kube/api-error.ts';
import { blockedStatus } from './blocked-status.ts';
import { capacityCause } from './capacity.ts';
import { templateErrors } from './dry-run.ts';

const asking = (limits) => specWith({ container: { resources: { limits } } });
const nodes = [
  { cpu: '64', memory: '256Gi' },
  { cpu: '7910m', memory: '32Gi', 'nvidia.com/gpu': '2' },
];

test('a pod must fit on one node', () => {
  expect(capacityCause(asking({ cpu: 7, 'nvidia.com/gpu': 2 }), nodes)).toBeUndefined();
  expect(capacityCause(asking({ memory: '1Ti' }), nodes).message).toContain(
    '1024Gi of memory, and the largest node has 256Gi',
  );
  expect(capacityCause(asking({ cpu: 8, 'nvidia.com/gpu': 1 }), nodes).message).toContain(
    'no single node has all of that',
  );
});

test('nothing is refused where the nodes cannot be read', () => {
  expect(capacityCause(asking({ 'nvidia.com/gpu': 99 }), [])).toBeUndefined();
});

test("a dry run's errors name the template's fields, and a policy's refusal is not a template error", () => {
  const causes = [{ field: 'spec.containers[2].image', message: 'Required value' }];
  expect(templateErrors(new ApiError(422, 'invalid', causes))).toEqual([
    'spec.template.spec.containers[1].image: Required value',
  ]);
  expect(templateErrors(new ApiError(422, "ValidatingAdmissionPolicy 'p' denied request: no", causes))).toEqual([]);
});

test('an invalid spec fails an experiment that never ran, and only stalls one that has', () => {
  const cause = { reason: 'InvalidSpec', message: 'spec.budget: no' };
  const trueConditions = ({ conditions }) =>
    conditions.filter(({ status }) => status === 'True').map(({ type }) => type);
  const fresh = blockedStatus({ metadata: { generation: 1 } }, cause, new Date(0));
  expect([fresh.phase, trueConditions(fresh)]).toEqual(['Failed', ['Failed']]);
  expect(blockedStatus({ metadata: { generation: 1 }, status: fresh }, cause, new Date())).toEqual(fresh);

  const status = { ...fresh, phase: 'Running', created: 4, search: { algorithm: 'tpe', seed: 3 } };
  const blocked = blockedStatus({ metadata: { generation: 2 }, status }, cause, new Date());
  expect(blocked).toMatchObject({ phase: 'Running', created: 4, search: status.search, observedGeneration: 1 });
  expect(trueConditions(blocked)).toEqual(['Stalled']);
});
