import { schedulerKind, traitsOf } from '../scheduler.ts';
import type { Spec } from '../spec.ts';
import type { Rule } from './findings.ts';

const hasParentPart = (path: string): boolean => path.split(/[\\/]/).includes('..');

export const checkStorage: Rule = (spec, findings, place) => {
  const { storage, checkpoints } = spec;
  const subPath = storage?.subPath ?? '';
  if (subPath.startsWith('/')) findings.refuse('storage.subPath', 'must be relative to the root of the volume');
  if (hasParentPart(subPath)) findings.refuse('storage.subPath', 'must not contain ".."');
  if (hasParentPart(checkpoints.from ?? '')) {
    findings.refuse('checkpoints.from', 'must not contain ".."; give the path as a status shows it');
  } else if (checkpoints.from?.startsWith('/') === false) {
    findings.refuse('checkpoints.from', 'must be absolute; give the path as a status shows it');
  }

  if (place === 'local' || storage) return;
  const user = fieldThatNeedsStorage(spec);
  if (user) findings.refuse('storage', `is required on a cluster, since ${user} needs a volume that outlives pods`);
  else if (spec.suspend) {
    findings.warn('NoStorage', 'suspend', 'without storage no checkpoint is kept, so running trials start again');
  }
};

function fieldThatNeedsStorage({ scheduler, prepare, checkpoints }: Spec): string | undefined {
  if (traitsOf(scheduler).needsCheckpoints) return `scheduler.${schedulerKind(scheduler)}`;
  if (prepare) return 'prepare';
  if (checkpoints.from !== undefined) return 'checkpoints.from';
  return checkpoints.every === undefined ? undefined : 'checkpoints.every';
}
