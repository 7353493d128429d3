import type { SchemaNode } from '../json-schema.ts';
import {
  IMMUTABLE,
  IMMUTABLE_FIELDS,
  INITIAL_GROWS,
  MUTABLE_MEMBERS,
  PARAMETERS_FIXED,
  PODS_FIXED,
  POPULATION_SHRINKS,
} from '../rules/change.ts';
import { NOT_WITH_POPULATION } from '../rules/confirm.ts';
import { STOP_KINDS } from '../rules/metrics.ts';
import { PARAMETER_KINDS } from '../rules/parameters.ts';
import { PODS_KEEP_NO_PROCESS, PODS_NEED_COMMAND, PODS_NOT_SHARED } from '../rules/pods.ts';
import { TRAINABLE_KINDS } from '../rules/trainable.ts';
import { exampleScheduler, SCHEDULER_KINDS, traitsOf } from '../scheduler.ts';
import type { Spec } from '../spec.ts';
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

const isUnchanged = (path: string): string =>
  `has(self.${path}) == has(oldSelf.${path}) && (!has(self.${path}) || self.${path} == oldSelf.${path})`;

/** For each part of a parameter that cannot change: an expression of it. CEL cannot see `choice` or `default`. */
const FIXED_IN_PARAMETER = [
  'p.name',
  "has(p.float) ? (p.float.scale == 'log' ? 1 : 2) : has(p.int) ? (p.int.scale == 'log' ? 3 : 4) : 0",
  'has(p.float) && has(p.float.step) ? double(p.float.step) : has(p.int) && has(p.int.step) ? double(p.int.step) : 0.0',
  'has(p.normal) ? [p.normal] : []',
  'has(p.derived) ? [p.derived] : []',
  'has(p.grid) && p.grid',
  "has(p.when) ? p.when.parameter : ''",
];

function fixedPartRule(field: keyof Spec, spec: SchemaNode): string {
  const mutable = MUTABLE_MEMBERS[field];
  if (field === 'parameters')
    return FIXED_IN_PARAMETER.map((part) => `self.${field}.map(p, ${part}) == oldSelf.${field}.map(p, ${part})`).join(
      ' && ',
    );
  if (!mutable) return isUnchanged(field);
  const members = Object.keys(nodeAt(spec, `spec.${field}`).properties ?? {}).filter((name) => !mutable.includes(name));
  const same = members.map((name) => isUnchanged(`${field}.${name}`)).join(' && ');
  return `has(self.${field}) == has(oldSelf.${field}) && (!has(self.${field}) || (${same}))`;
}

// A rule on a field does not run when the field is added or removed, so these rules are on the spec.
const immutability = (spec: SchemaNode): CelRule[] =>
  IMMUTABLE_FIELDS.map((field) => ({
    rule: fixedPartRule(field, spec),
    message: field === 'parameters' ? PARAMETERS_FIXED : IMMUTABLE,
    fieldPath: `.${field}`,
  }));

const [OLD_INITIAL, NEW_INITIAL] = ['oldSelf.spec.search.initial', 'self.spec.search.initial'];
const ACCEPTED = 'oldSelf.status.space.accepted';

/**
 * For the whole object, since an entry that the operator has refused must be removable. CEL cannot compare the start
 * of a list within its cost limit, so it misses a changed entry if one is added in the same edit.
 */
export const INITIAL_RULE: CelRule = {
  rule: [
    `!has(${OLD_INITIAL}) || size(${OLD_INITIAL}) == 0`,
    "(has(oldSelf.status) && has(oldSelf.status.reason) && oldSelf.status.reason == 'InvalidSpec')",
    `(has(oldSelf.status) && has(oldSelf.status.space) && has(${ACCEPTED}) && size(${OLD_INITIAL}) > ${ACCEPTED})`,
    `(has(${NEW_INITIAL}) && (size(${NEW_INITIAL}) > size(${OLD_INITIAL}) || ${NEW_INITIAL} == ${OLD_INITIAL}))`,
  ].join(' || '),
  message: INITIAL_GROWS,
  fieldPath: '.spec.search.initial',
};

const podsIn = (workers: string): string => `(has(${workers}.podsPerTrial) ? ${workers}.podsPerTrial : 1)`;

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
    {
      rule: `!${hasScheduler('population')} || !has(self.confirm)`,
      message: NOT_WITH_POPULATION,
      fieldPath: '.confirm',
    },
    {
      rule: `${podsIn('self.workers')} == 1 || has(self.trainable.command)`,
      message: PODS_NEED_COMMAND,
      fieldPath: '.workers.podsPerTrial',
    },
  ],
  'spec.parameters[].float': RANGE,
  'spec.parameters[].int': RANGE,
  'spec.workers': [
    {
      rule: "self.trialsPerPod == 1 || !has(self.reuse) || self.reuse != 'Never'",
      message: 'cannot be Never when trialsPerPod is over 1; use Pod or Process',
      fieldPath: '.reuse',
    },
    { rule: `${podsIn('self')} == 1 || self.trialsPerPod == 1`, message: PODS_NOT_SHARED, fieldPath: '.trialsPerPod' },
    {
      rule: `${podsIn('self')} == 1 || !has(self.reuse) || self.reuse != 'Process'`,
      message: PODS_KEEP_NO_PROCESS,
      fieldPath: '.reuse',
    },
    { rule: `${podsIn('self')} == ${podsIn('oldSelf')}`, message: PODS_FIXED, fieldPath: '.podsPerTrial' },
  ],
};

export function addRules(node: SchemaNode, rules: CelRule[]): void {
  node['x-kubernetes-validations'] = [...((node['x-kubernetes-validations'] as CelRule[] | undefined) ?? []), ...rules];
}

export function withSpecRules(spec: SchemaNode): SchemaNode {
  for (const [path, rules] of Object.entries(RULES)) addRules(nodeAt(spec, path), rules);
  addRules(spec, immutability(spec));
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
