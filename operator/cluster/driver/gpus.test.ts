import { expect, test } from 'vitest';
import { contextOn, scripted } from '../fixtures/loopback.ts';
import { specWith } from '../fixtures/pods.ts';
import { gpusOf } from '../pods/gpus.ts';
import { readClaimedGpus } from './resource-claims.ts';

const counted = (name) => gpusOf({ containers: [{ resources: { limits: { [name]: 2 } } }] });

test.for([
  'nvidia.com/gpu',
  'nvidia.com/gpu.shared',
  'nvidia.com/mig-1g.5gb',
  'amd.com/gpu',
  'gpu.intel.com/i915',
  'volcano.sh/vgpu-number',
  'deviceclass.resource.kubernetes.io/gpu.nvidia.com',
])('%s counts GPUs', (name) => expect(counted(name)).toBe(2));

test.for([
  'nvidia.com/gpumem',
  'nvidia.com/gpumem-percentage',
  'nvidia.com/gpucores',
  'aliyun.com/gpu-mem',
  'aliyun.com/gpu-core.percentage',
  'koordinator.sh/gpu-memory-ratio',
  'volcano.sh/vgpu-memory',
  'gpu.intel.com/millicores',
  'deviceclass.resource.kubernetes.io/rdma.example.com',
])('%s does not', (name) => expect(counted(name)).toBe(0));

test('claims are read in the version that the cluster has, and one that all pods share is divided', async () => {
  const gpus = { deviceClassName: 'gpu.nvidia.com', count: 2 };
  const objects = {
    'v1/namespaces/team/resourceclaimtemplates/own': {
      spec: { devices: { requests: [{ exactly: gpus }, { exactly: { deviceClassName: 'rdma.example.com' } }] } },
    },
    'v1beta1/namespaces/team/resourceclaims/shared': { devices: { requests: [gpus] } },
  };
  const { api } = await scripted(({ path }) => {
    const spec = objects[path.replace('/apis/resource.k8s.io/', '')];
    return spec ? [200, { spec }] : [404, {}];
  });
  const read = (...resourceClaims) =>
    readClaimedGpus(contextOn(api).context, specWith({ pod: { resourceClaims }, budget: { parallel: 4 } }));
  const own = { resourceClaimTemplateName: 'own' };
  expect(await read(own, { resourceClaimName: 'shared' })).toEqual({ gpus: 2.5, missing: false });
  expect(await read(own, { resourceClaimTemplateName: 'later' })).toEqual({ gpus: 2, missing: true });
});
