import { experimentStatusSchema } from '../experiment.ts';
import { type SchemaNode, schemaNodes } from '../json-schema.ts';
import { LIMITS } from '../limits.ts';
import { GROUP, VERSION } from '../names.ts';
import { specSchema } from '../spec.ts';
import { trialSpecSchema, trialStatusSchema } from '../trial.ts';
import { addRules, INITIAL_RULE, withSpecRules } from './spec-rules.ts';
import { structural } from './structural.ts';

interface Column {
  name: string;
  type: 'string' | 'integer' | 'number' | 'date';
  jsonPath: string;
  /** 1 shows the column only with `-o wide`. */
  priority?: 1;
}

export interface Kind {
  kind: string;
  shortName: string;
  description: string;
  spec: SchemaNode;
  status: SchemaNode;
  columns: Column[];
}

/** Deleting a CRD deletes every object of its kind. */
const NEVER_PRUNED = {
  'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false',
  'kustomize.toolkit.fluxcd.io/prune': 'disabled',
};

const PHASE: Column = { name: 'Phase', type: 'string', jsonPath: '.status.phase' };
const LAST_COLUMNS: Column[] = [
  { name: 'Reason', type: 'string', jsonPath: '.status.reason' },
  { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
];

export function experimentKind(): Kind {
  const count = (phase: string, wide?: 1): Column => ({
    name: phase,
    type: 'integer',
    jsonPath: `.status.trials.${phase.toLowerCase()}`,
    ...(wide && { priority: wide }),
  });
  return {
    kind: 'Experiment',
    shortName: 'exp',
    description: 'A hyperparameter search: what to train, over which space, and within which budget.',
    spec: { description: 'What to run.', ...withSpecRules(structural(specSchema)) },
    status: { description: 'Its progress and its results.', ...structural(experimentStatusSchema) },
    columns: [
      PHASE,
      { name: 'Best', type: 'number', jsonPath: '.status.best.value' },
      ...[
        count('Pending', 1),
        count('Running'),
        count('Paused', 1),
        count('Succeeded'),
        count('Stopped'),
        count('Failed'),
      ],
      { name: 'Planned', type: 'integer', jsonPath: '.status.planned' },
      ...LAST_COLUMNS,
      { name: 'Best-Trial', type: 'string', jsonPath: '.status.best.trial', priority: 1 },
      { name: 'Message', type: 'string', jsonPath: '.status.message', priority: 1 },
    ],
  };
}

export function trialKind(): Kind {
  const spec = structural(trialSpecSchema);
  addRules(spec, [
    {
      rule: 'self.experiment == oldSelf.experiment && self.number == oldSelf.number',
      message: 'experiment and number cannot change',
    },
  ]);
  return {
    kind: 'Trial',
    shortName: 'tri',
    description: 'One set of parameters and its results. The operator creates it, and deleting it stops the trial.',
    spec: { description: 'What the trial runs now.', ...spec },
    status: { description: 'Its progress and its results.', ...structural(trialStatusSchema) },
    columns: [
      PHASE,
      { name: 'Iteration', type: 'integer', jsonPath: '.status.iteration' },
      { name: 'Value', type: 'number', jsonPath: '.status.value' },
      { name: 'Exploits', type: 'integer', jsonPath: '.status.exploitCount' },
      ...LAST_COLUMNS,
      { name: 'Pod', type: 'string', jsonPath: '.status.worker', priority: 1 },
      { name: 'Parameters', type: 'string', jsonPath: '.spec.parameters', priority: 1 },
    ],
  };
}

export function customResourceDefinition({ kind, shortName, description, spec, status, columns }: Kind): object {
  const singular = kind.toLowerCase();
  const plural = `${singular}s`;
  // Only the operator writes a status, and a refused write would lose results.
  const lenientStatus = structuredClone(status);
  for (const [, node] of schemaNodes(lenientStatus, '')) delete node.required;
  const openAPIV3Schema = {
    type: 'object',
    description,
    required: ['spec'],
    ...(kind === 'Experiment' && { 'x-kubernetes-validations': [INITIAL_RULE] }),
    properties: {
      apiVersion: { type: 'string' },
      kind: { type: 'string' },
      metadata: { type: 'object', properties: { name: { type: 'string', maxLength: LIMITS.experimentName } } },
      spec,
      status: lenientStatus,
    },
  };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${GROUP}`, annotations: NEVER_PRUNED },
    spec: {
      group: GROUP,
      scope: 'Namespaced',
      names: { kind, listKind: `${kind}List`, plural, singular, shortNames: [shortName], categories: ['tunelet'] },
      versions: [
        {
          name: VERSION,
          served: true,
          storage: true,
          subresources: { status: {} },
          additionalPrinterColumns: columns,
          schema: { openAPIV3Schema },
        },
      ],
    },
  };
}
