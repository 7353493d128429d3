import type { SchemaNode } from '../json-schema.ts';
import { IMMUTABLE, IMMUTABLE_FIELDS, MUTABLE_CHECKPOINT_FIELDS, POPULATION_SHRINKS } from '../rules/change.ts';
import { STOP_KINDS } from '../rules/metrics.ts';
import { PARAMETER_KINDS } from '../rules/parameters.ts';
import { TRAINABLE_KINDS } from '../rules/trainable.ts';
import { exampleScheduler, SCHEDULER_KINDS, traitsOf } from '../scheduler.ts';
import { specSchema } from '../spec.ts';
import { nodeAt } from './structural.ts';

// What the API server refuses at apply. Each rule is also in `validateSpec`, which refuses the rest.

export interface CelRule {
  rule: string;
  message: string;
  fieldPath?: string;
}

export const EXACTLY_ONE: Record<string, readonly string[]> = {
  'spec.trainable': TRAINABLE_KINDS,
  'spec.parameters[]': PARAMETER_KINDS,
  'spec.scheduler': SCHEDULER_KINDS,
  'spec.stop[]': STOP_KINDS,
};

export const oneOfRequired = (members: readonly string[]): SchemaNode[] =>
  members.map((name) => ({ required: [name] }));

function hasScheduler(trait: 'population' | 'needsIterations'): string {
  const kinds = SCHEDULER_KINDS.filter((kind) => traitsOf(exampleScheduler(kind))[trait]);
  return `(has(self.scheduler) && (${kinds.map((kind) => `has(self.scheduler.${kind})`).join(' || ')}))`;
}

const RANGE: CelRule[] = [
  { rule: 'self.min <= self.max', message: 'min must not exceed max' },
  {
    rule: "self.scale != 'log' || double(self.min) > 0.0",
    message: 'must be greater than 0 on a log scale',
    fieldPath: '.min',
  },
];

const FIXED_CHECKPOINT_FIELDS = Object.keys(specSchema.shape.checkpoints.unwrap().shape)
  .filter((field) => !MUTABLE_CHECKPOINT_FIELDS.includes(field))
  .map((field) => `checkpoints.${field}`);

const isUnchanged = (path: string): string =>
  `has(self.${path}) == has(oldSelf.${path}) && (!has(self.${path}) || self.${path} == oldSelf.${path})`;

// A rule on a field does not run when the field is added or removed, so these rules are on the spec.
const IMMUTABILITY: CelRule[] = IMMUTABLE_FIELDS.map((field) => ({
  rule: (field === 'checkpoints' ? FIXED_CHECKPOINT_FIELDS : [field]).map(isUnchanged).join(' && '),
  message: IMMUTABLE,
  fieldPath: `.${field}`,
}));

const RULES: Record<string, CelRule[]> = {
  spec: [
    { rule: 'has(self.template)', message: 'is required on a cluster', fieldPath: '.template' },
    {
      rule: `!${hasScheduler('population')} || has(self.budget.trials)`,
      message: 'is required, since it is the population',
      fieldPath: '.budget.trials',
    },
    {
      rule: `!${hasScheduler('needsIterations')} || has(self.budget.iterations) || has(self.trainable.style)`,
      message: 'is required, since it is the last rung',
      fieldPath: '.budget.iterations',
    },
    {
      rule: `!${hasScheduler('population')} || !has(self.budget.trials) || !has(oldSelf.budget.trials) || self.budget.trials >= oldSelf.budget.trials`,
      message: POPULATION_SHRINKS,
      fieldPath: '.budget.trials',
    },
    ...IMMUTABILITY,
  ],
  'spec.parameters[].float': RANGE,
  'spec.parameters[].int': RANGE,
  'spec.workers': [
    {
      rule: "self.trialsPerPod == 1 || !has(self.reuse) || self.reuse != 'Never'",
      message: 'cannot be Never when trialsPerPod is over 1; use Pod or Process',
      fieldPath: '.reuse',
    },
  ],
};

export function addRules(node: SchemaNode, rules: CelRule[]): void {
  node['x-kubernetes-validations'] = [...((node['x-kubernetes-validations'] as CelRule[] | undefined) ?? []), ...rules];
}

export function withSpecRules(spec: SchemaNode): SchemaNode {
  for (const [path, rules] of Object.entries(RULES)) addRules(nodeAt(spec, path), rules);
  for (const [path, members] of Object.entries(EXACTLY_ONE)) {
    const node = nodeAt(spec, path);
    // CEL gives a clearer error, but cannot see a field that holds any JSON.
    if (members.includes('choice')) node.oneOf = oneOfRequired(members);
    else {
      const rule = `${members.map((member) => `(has(self.${member}) ? 1 : 0)`).join(' + ')} == 1`;
      addRules(node, [{ rule, message: `needs exactly one of ${members.join(', ')}` }]);
    }
  }
  return spec;
}
