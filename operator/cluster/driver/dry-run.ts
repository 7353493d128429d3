import { childName } from '../../api/names.ts';
import type { Spec } from '../../api/spec.ts';
import type { ExperimentContext } from '../context.ts';
import { type ApiError, hasCode, isTransient } from '../kube/api-error.ts';
import type { Pod } from '../kube/pod.ts';
import { podFor } from '../workers/pod-set.ts';

/** The sidecar comes first in the pod, so the index of a user's container is one higher there than in the template. */
function inTemplate(text: string): string {
  if (text.startsWith('spec.containers[0].resources')) return text.replace('containers[0]', 'workers.sidecar');
  return text
    .replace(/\bspec\.containers\[(\d+)\]/g, (whole, index) =>
      index === '0' ? whole : `spec.containers[${index - 1}]`,
    )
    .replace(/^(spec|metadata)\b/, 'spec.template.$1');
}

export function templateErrors({ code, message, causes }: ApiError): string[] {
  // A policy's or a webhook's refusal may end without a change of the spec, so that only stalls the experiment.
  if (/denied (the )?request/.test(message)) return [];
  const unknown = [...message.matchAll(/unknown field "([^"]+)"/g)];
  if (unknown.length > 0) return unknown.map(([, field = '']) => `${inTemplate(field)}: a pod has no such field`);
  if (code === 422 && causes.length > 0)
    return causes.map((cause) => `${inTemplate(cause.field ?? 'spec')}: ${cause.message}`);
  return [`spec.template: ${message}`];
}

/** Like a trial's pod, for checks. */
export function samplePod(context: ExperimentContext, spec: Spec): Pod {
  return podFor(context, {
    spec,
    name: childName(context.owner.name, 'dry-run'),
    plan: { role: 'trials', slots: 1, single: true, revision: '', attempts: [] },
  });
}

/** What the API server finds wrong with the template. Refusals by a quota or by admission are reported for real pods only. */
export async function dryRun(context: ExperimentContext, spec: Spec): Promise<string[]> {
  try {
    await context.pods.create(samplePod(context, spec), { dryRun: 'All', fieldValidation: 'Strict' });
    return [];
  } catch (error) {
    if (hasCode(error, 400, 422)) return templateErrors(error);
    if (hasCode(error, 403, 409) || (isTransient(error) && /webhook/.test(`${error}`))) return [];
    throw error;
  }
}
