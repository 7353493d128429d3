import { expect, test } from 'vitest';
import { build, config, owner, plan, specWith } from '../fixtures/pods.ts';
import { readerPod } from './helper-pod.ts';
import { planOf } from './worker-pod.ts';

const spec = specWith({ storage: { claimName: 'data', subPath: 'a' }, pod: { securityContext: { runAsUser: 7 } } });
spec.template.metadata = { labels: { team: 'a' }, annotations: { 'example.com/mount-bucket': 'true' } };
const reader = readerPod({ metadata: owner, spec }, { name: 'run-read', image: config.image, seconds: 60, cpu: '1' });

test("the command line's helper pod is admitted, and mounts the volume, like the operator's", () => {
  const helper = build(spec, { plan: { ...plan, role: 'helper' } });
  expect({ ...reader.spec, containers: [] }).toEqual({ ...helper.spec, containers: [] });
  expect(reader.spec.containers[0].securityContext).toEqual(helper.spec.containers[0].securityContext);
  for (const pod of [reader, helper]) expect(pod.metadata).toMatchObject(spec.template.metadata);
});

test('it only reads, is deleted with the Experiment, and is not taken for a worker', () => {
  expect(reader.spec.containers[0].volumeMounts.map(({ readOnly }) => readOnly)).toEqual([true, true]);
  expect(reader.metadata.ownerReferences).toMatchObject([{ uid: owner.uid, controller: false }]);
  expect(reader.metadata.labels).toEqual({ team: 'a', 'tunelet.dev/role': 'reader' });
  expect(planOf(reader)).toBeUndefined();
});

test("a helper that has to run in a GPU pool tolerates the GPUs' taint, and another does not", () => {
  const container = { resources: { limits: { 'nvidia.com/gpu': 1, cpu: 1 } } };
  const own = { key: 'spot', operator: 'Exists' };
  const tolerationsWith = (nodeSelector) =>
    build(specWith({ container, pod: { nodeSelector, tolerations: [own] } }), { plan: { ...plan, role: 'helper' } })
      .spec.tolerations;
  const gpu = { key: 'nvidia.com/gpu', operator: 'Exists', effect: 'NoSchedule' };
  expect(tolerationsWith({ 'cloud.google.com/gke-nodepool': 'gpus' })).toEqual([own, gpu]);
  expect(tolerationsWith({ 'cloud.google.com/gke-accelerator': 'nvidia-l4' })).toEqual([own]);
});
