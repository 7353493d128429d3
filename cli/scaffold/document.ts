import { type Document, isMap, isScalar, visit } from 'yaml';
import { API_VERSION } from '../../operator/api/names.ts';
import { yamlDocument } from '../files/output.ts';
import type { Draft } from './draft.ts';

function commentsFor({ spec, others }: Draft, isStated: boolean): Record<string, string[]> {
  const [objective] = spec.objectives ?? [];
  const rest = others.filter((name) => name !== objective?.metric);
  const wanted = objective?.metric
    ? `whether ${objective.metric} should be low (min) or high (max)`
    : 'the metric to optimise, and min or max';
  return {
    trainable:
      spec.trainable.command && spec.trainable.interpreter
        ? ["The script writes to relative paths, so `interpreter` starts it in the trial's own folder."]
        : [],
    objectives: [
      ...(objective?.mode ? [] : [`Fill in ${wanted}.`]),
      ...(rest.length > 0 && !isStated
        ? [`${objective?.mode ? 'Other candidates' : 'Candidates'}: ${rest.join(', ')}`.replace(/\p{Cc}/gu, ' ')]
        : []),
      ...(objective?.scope === 'best' && !isStated
        ? ["The script keeps its best model, so a trial's value is its best one."]
        : []),
    ],
    parameters: [
      isStated ? 'The space that the script states.' : "First guesses, from the script's names and defaults.",
    ],
    budget: spec.budget?.iterations
      ? ['A trial ends after `iterations`, so raise that too if you train for longer.']
      : [],
    template: [
      'On a cluster, results, logs and models are lost with their pods unless there is a volume:',
      'storage: {claimName: my-claim}',
      "Only a cluster uses the template. Name an image that has the script's libraries.",
    ],
  };
}

/** The experiment file, with comments on what the user should check. */
export function draftDocument(draft: Draft, name: string, isStated: boolean): Document {
  const document = yamlDocument({ apiVersion: API_VERSION, kind: 'Experiment', metadata: { name }, spec: draft.spec });
  const comments = commentsFor(draft, isStated);
  const spec = document.get('spec');
  for (const { key } of isMap(spec) ? spec.items : []) {
    const lines = isScalar(key) ? comments[`${key.value}`] : undefined;
    if (isScalar(key) && lines?.length) key.commentBefore = ` ${lines.join('\n ')}`;
  }
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value === 'string' && node.value.includes('\n')) node.type = 'BLOCK_LITERAL';
    },
  });
  return document;
}
