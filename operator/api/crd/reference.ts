import { type SchemaNode, schemaNodes } from '../json-schema.ts';
import { API_VERSION } from '../names.ts';
import { IMMUTABLE_FIELDS, MUTABLE_MEMBERS } from '../rules/change.ts';
import type { Kind } from './definitions.ts';
import { EXACTLY_ONE } from './spec-rules.ts';

const code = (text: unknown): string => `\`${text}\``;
const HEADER = ['| Field | Type | Default | Meaning |', '|---|---|---|---|'];

/** The field reference, as Markdown. */
export function referencePage(experiment: Kind, trial: Kind): string {
  const fields = Object.entries(experiment.spec.properties ?? {});
  const hasMembers = ([, node]: [string, SchemaNode]): boolean => (node.items ?? node).properties !== undefined;
  const mutable = fields.map(([name]) => name).filter((name) => !IMMUTABLE_FIELDS.some((field) => field === name));
  mutable.push(...Object.entries(MUTABLE_MEMBERS).flatMap(([field, names]) => names.map((name) => `${field}.${name}`)));
  const blocks = [
    '# Field reference',
    '<!-- Generated from operator/api by `npm run generate`. -->',
    `Both kinds are namespaced, in ${code(API_VERSION)}. ${code('kubectl explain experiment.spec')} gives the same text, and ${code('kubectl get tunelet')} lists both. [Experiment files](experiment-files.md) has the limits and the rules between fields.`,
    ...introduction(experiment),
    `Of its spec, only ${mutable.map(code).join(', ')} and the [bounds and choices](steering.md) of parameters may change.`,
    table(experiment.spec, 'spec', 1),
    ...fields
      .filter(hasMembers)
      .flatMap(([name, node]) => [`### spec.${name}`, ...oneOfNote(`spec.${name}`), table(node, `spec.${name}`)]),
    '### Experiment status',
    table(experiment.status, 'status'),
    ...introduction(trial),
    table(trial.spec, 'spec'),
    '### Trial status',
    table(trial.status, 'status'),
  ];
  return `${blocks.join('\n\n')}\n`;
}

function introduction({ kind, shortName, description }: Kind): string[] {
  return [`## ${kind}`, `${description} Its short name is ${code(shortName)}.`];
}

function oneOfNote(path: string): string[] {
  const members = EXACTLY_ONE[path] ?? EXACTLY_ONE[`${path}[]`];
  return members ? [`Give exactly one of ${members.map(code).join(', ')}.`] : [];
}

function table(root: SchemaNode, path: string, depth = Infinity): string {
  const nodes = new Map(schemaNodes(root.items ?? root, ''));
  const rows = [...nodes].flatMap(([field, node]) => {
    const steps = field.split('.');
    if (field === '' || field.endsWith('[]') || steps.length - 1 > depth) return [];
    const name = steps.pop() ?? '';
    const required = path !== 'status' && nodes.get(steps.join('.'))?.required?.includes(name);
    const cells = [code(field.slice(1)), typeOf(node), required ? 'required' : defaultOf(node), node.description ?? ''];
    return [`| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`];
  });
  return [...HEADER, ...rows].join('\n');
}

function typeOf(node: SchemaNode): string {
  if (node.enum) return node.enum.map(code).join(', ');
  if (node.items) return `list of ${typeOf(node.items)}${node.maxItems ? `, up to ${node.maxItems}` : ''}`;
  if (node.type === 'object') return node.properties ? 'object' : 'map';
  const { type = 'any JSON', minimum, maximum } = node;
  if (minimum === undefined) return type;
  if (maximum !== undefined) return `${type}, ${minimum} to ${maximum.toLocaleString('en-US')}`;
  return `${type} ${node.exclusiveMinimum ? 'over' : 'from'} ${minimum}`;
}

function defaultOf({ default: value }: SchemaNode): string {
  if (value === undefined || ['{}', '[]'].includes(JSON.stringify(value))) return '';
  return code(Array.isArray(value) ? `[${value.join(', ')}]` : value);
}
