import type { z } from 'zod';
import { type SchemaNode, schemaNodes, toSchemaNode } from '../json-schema.ts';
import { type Spec, specSchema } from '../spec.ts';
import { fieldPath, isMap, show } from './findings.ts';
import { didYouMean } from './nearest.ts';

const TYPE_WORDS: Record<string, string> = {
  object: 'a map',
  record: 'a map',
  array: 'a list',
  int: 'a whole number',
  boolean: 'true or false',
};

/** Parses by the schema, and explains each error. */
export function parseShape(input: unknown): { spec: Spec } | { errors: string[] } {
  const parsed = specSchema.safeParse(input, { reportInput: true });
  if (parsed.success) return { spec: parsed.data };
  // An unknown field comes first, since it is often a misspelt required one.
  const unknown = parsed.error.issues.flatMap((issue) =>
    issue.code === 'unrecognized_keys' ? issue.keys.map((key) => unknownField(['spec', ...issue.path], key)) : [],
  );
  const others = parsed.error.issues
    .filter((issue) => issue.code !== 'unrecognized_keys')
    .map((issue) => `${fieldPath(['spec', ...issue.path])}: ${problemOf(issue)}`);
  return { errors: [...unknown, ...others] };
}

let nodes: Map<string, SchemaNode> | undefined;

function unknownField(parent: PropertyKey[], key: string): string {
  nodes ??= new Map(schemaNodes(toSchemaNode(specSchema), 'spec'));
  const siblings = Object.keys(nodes.get(fieldPath(parent).replace(/\[\d+\]/g, '[]'))?.properties ?? {});
  const homes = [...nodes.keys()].filter((path) => path.endsWith(`.${key}`));
  const hint =
    (homes.length === 1 ? `; did you mean ${homes[0]}?` : '') ||
    didYouMean(key, siblings) ||
    `; the fields here are ${siblings.join(', ')}`;
  return `${fieldPath([...parent, key])}: unknown field${hint}`;
}

function problemOf(issue: z.core.$ZodIssue): string {
  const { input } = issue;
  if (input === undefined) {
    return issue.code === 'invalid_value' ? `is required: one of ${issue.values.join(', ')}` : 'is required';
  }
  switch (issue.code) {
    case 'invalid_type': {
      const quote = issue.expected === 'string' && typeof input !== 'object' ? '; put it in quotes' : '';
      return `must be ${TYPE_WORDS[issue.expected] ?? `a ${issue.expected}`}, not ${describe(input)}${quote}`;
    }
    case 'invalid_value': {
      const hint = typeof input === 'string' ? didYouMean(input, issue.values.map(String)) : '';
      return `must be one of ${issue.values.join(', ')}, not ${describe(input)}${hint}`;
    }
    case 'too_big':
      if (Array.isArray(input)) return `has ${input.length} items, over the limit of ${issue.maximum}`;
      if (typeof input === 'string') return `has ${input.length} characters, over the limit of ${issue.maximum}`;
      return `is ${show(input)}, over the limit of ${issue.maximum}`;
    case 'too_small':
      if (typeof input !== 'number') return 'must not be empty';
      return `must be ${issue.inclusive ? 'at least' : 'greater than'} ${issue.minimum}, not ${input}`;
    default:
      return `${issue.message}, not ${describe(input)}`;
  }
}

function describe(value: unknown): string {
  if (Array.isArray(value)) return 'a list';
  return isMap(value) ? 'a map' : show(value);
}
