import { expect, test } from 'vitest';
import { scripted } from '../fixtures/loopback.ts';
import { build, config, plan, specWith } from '../fixtures/pods.ts';
import { withinLimitRanges } from './limit-ranges.ts';
import { PodCreator } from './pod-creator.ts';

const chart = { requests: { cpu: '50m', memory: '96Mi' }, limits: { memory: '512Mi' } };
const podOf = (resources, rest = {}, role = 'trials') =>
  build(specWith({ container: { resources }, ...rest }), {
    config: { ...config, resources: chart },
    plan: { ...plan, role },
  });
const own = (resources) => ({ workers: { sidecar: { resources } } });
/** As `REQUEST-LIMIT` for the CPU, and then for memory. */
const brief = ({ requests, limits }) =>
  ['cpu', 'memory'].map((name) => `${requests[name]}-${limits[name] ?? ''}`).join(' ');

const GUARANTEED = { limits: { cpu: 2, memory: '1Gi' }, requests: { cpu: '2000m' } };

test.for([
  ['no resources', {}, {}, '50m- 96Mi-512Mi'],
  ['a CPU limit', { limits: { cpu: 2 } }, {}, '50m-500m 96Mi-512Mi'],
  ['a CPU limit for the pod', {}, { pod: { resources: { limits: { cpu: 2 } } } }, '50m-500m 96Mi-512Mi'],
  [
    'small limits for the pod',
    GUARANTEED,
    { pod: { resources: { limits: { cpu: 0.2, memory: '256Mi' } } } },
    '50m-0.2 96Mi-256Mi',
  ],
  ['Guaranteed', GUARANTEED, {}, '250m-250m 512Mi-512Mi'],
  ['a Burstable init container', GUARANTEED, { pod: { initContainers: [{ name: 'a' }] } }, '50m-500m 96Mi-512Mi'],
  ['its own amounts', {}, own({ requests: { cpu: 0.1 }, limits: { memory: '1Gi' } }), '0.1- 96Mi-1Gi'],
  ["a request above the chart's limit", {}, own({ requests: { memory: '1Gi' } }), '50m- 1Gi-1Gi'],
  ["a limit below the chart's request", {}, own({ limits: { cpu: '20m' } }), '20m-20m 96Mi-512Mi'],
  [
    'Guaranteed and its own amounts',
    GUARANTEED,
    own({ requests: { cpu: 1 }, limits: { memory: '200Mi' } }),
    '1-1 200Mi-200Mi',
  ],
])("the sidecar's resources with %s, in a helper pod too", ([, resources, rest, expected]) => {
  for (const role of ['trials', 'helper'])
    expect(brief(podOf(resources, rest, role).spec.containers[0].resources)).toBe(expected);
});

const fitted = (items, { spec } = podOf({ limits: { cpu: 1, memory: '1Gi' }, requests: { cpu: '500m' } })) =>
  withinLimitRanges(spec.containers[0], spec, items);
const each = (fields) => ({ type: 'Container', ...fields });

test.for([
  [[], '50m-500m 96Mi-512Mi'],
  [[each({ min: { cpu: '100m', memory: '1Gi' } })], '100m-500m 1024Mi-1024Mi'],
  [[each({ max: { cpu: '40m', memory: '256Mi' } })], '40m-40m 96Mi-256Mi'],
  [[each({ maxLimitRequestRatio: { cpu: '3', memory: '2' } })], '167m-500m 256Mi-512Mi'],
  [[each({ min: { cpu: '100m' } }), each({ min: { cpu: '200m' }, max: { cpu: '300m' } })], '200m-300m 96Mi-512Mi'],
  [[{ type: 'Pod', min: { cpu: '600m' }, max: { memory: '1280Mi' } }], '100m-500m 96Mi-256Mi'],
  [[{ type: 'Pod', max: { memory: '1Gi' } }], '50m-500m 96Mi-512Mi'],
  [[{ type: 'PersistentVolumeClaim', min: { storage: '1Gi' } }], '50m-500m 96Mi-512Mi'],
])('under the LimitRange %j the sidecar gets %s', ([items, expected]) => {
  expect(brief(fitted(items))).toBe(expected);
});

test("the sidecar takes neither a LimitRange's default CPU limit nor its GPUs, and stays Guaranteed", () => {
  const resources = fitted([each({ default: { cpu: '8', 'nvidia.com/gpu': '1' } })], podOf({}));
  expect(resources.limits).toEqual({ cpu: '500m', memory: '512Mi', 'nvidia.com/gpu': '0' });
  const range = each({ min: { cpu: '300m' }, max: { memory: '400Mi' } });
  expect(brief(fitted([range], podOf(GUARANTEED)))).toBe('300m-300m 400Mi-400Mi');
  const ofPod = { type: 'Pod', max: { cpu: '2200m', memory: '1408Mi' } };
  expect(brief(fitted([ofPod], podOf(GUARANTEED)))).toBe('200m-200m 384Mi-384Mi');
});

test('pods are created without the right to list LimitRanges, and learn how many containers webhooks add', async () => {
  const { api, requests } = await scripted(({ method, body }) =>
    method === 'GET' ? [403, {}] : [201, { ...body, spec: { ...body.spec, initContainers: [{ name: 'proxy' }] } }],
  );
  const creator = new PodCreator(api, 'team');
  await creator.create(build(), { dryRun: 'All' });
  const { spec } = await creator.create(build());
  expect(spec.containers[0].env).toContainEqual({ name: 'TUNELET_POD_CONTAINERS', value: '3' });
  expect(requests.map(({ method }) => method)).toEqual(['GET', 'POST', 'POST']);
});
