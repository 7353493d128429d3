import { podsOf, type Spec } from '../spec.ts';
import { type Findings, type Rule, show } from './findings.ts';

export const PODS_NEED_COMMAND =
  'over 1 needs trainable.command, since a class or a function runs in one process; start it from a script';
export const PODS_NOT_SHARED = 'must be 1 when podsPerTrial is over 1, since a trial then has its pods to itself';
export const PODS_KEEP_NO_PROCESS =
  'cannot be Process when podsPerTrial is over 1, since the ranks start anew for each trial; use Pod or Never';

/** Kueue's own labels and annotations for a pod group. */
export const KUEUE = {
  queue: 'kueue.x-k8s.io/queue-name',
  group: 'kueue.x-k8s.io/pod-group-name',
  count: 'kueue.x-k8s.io/pod-group-total-count',
  retriable: 'kueue.x-k8s.io/retriable-in-group',
} as const;

export const TORCHRUN = /\btorchrun\b|\btorch\.distributed\.(run|launch)\b/;
const OPTION = /^--(standalone|nnodes|node[-_]rank|rdzv[-_]endpoint)(?:=(.*))?$/;
const LOOPBACK = /^(localhost|127\.|\[?::1\b)/;

export const checkPods: Rule = (spec, findings) => {
  if (podsOf(spec) === 1) return;
  const { trainable, workers } = spec;
  if (!trainable.command) findings.refuse('workers.podsPerTrial', PODS_NEED_COMMAND);
  if (workers.trialsPerPod > 1) findings.refuse('workers.trialsPerPod', PODS_NOT_SHARED);
  if (workers.reuse === 'Process') findings.refuse('workers.reuse', PODS_KEEP_NO_PROCESS);
  checkTorchrun(spec, findings);
};

/** With these options, each pod would train by itself or wait for ever. A shell's script is read as words. */
function checkTorchrun(spec: Spec, findings: Findings): void {
  const words = (['interpreter', 'command'] as const).flatMap((list) =>
    (spec.trainable[list] ?? []).flatMap((argument, index) =>
      argument.split(/\s+/).map((word) => ({ word, field: `trainable.${list}[${index}]` })),
    ),
  );
  const launcher = words.findIndex(({ word }) => TORCHRUN.test(word));
  const options = launcher < 0 ? [] : words.slice(launcher + 1);
  for (const [index, { word, field }] of options.entries()) {
    if (word.endsWith('.py')) return;
    const [, name, value = options[index + 1]?.word ?? ''] = OPTION.exec(word) ?? [];
    if (name === undefined || !keepsPodsApart(name, value, podsOf(spec))) continue;
    const option = name === 'standalone' ? '--standalone' : `--${name}=${value}`;
    const problem = `${show(option)} keeps the ${podsOf(spec)} pods of workers.podsPerTrial from training together`;
    findings.refuse(field, `${problem}; leave it out, since Tunelet tells torchrun its nodes`);
  }
}

function keepsPodsApart(option: string, value: string, pods: number): boolean {
  if (option === 'nnodes') return /^\d+(:\d+)?$/.test(value) && value.split(':').some((end) => Number(end) !== pods);
  if (option.startsWith('node')) return /^\d+$/.test(value);
  return option === 'standalone' || LOOPBACK.test(value);
}
