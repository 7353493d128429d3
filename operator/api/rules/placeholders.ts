import type { Spec } from '../spec.ts';
import { type Findings, show } from './findings.ts';
import { didYouMean } from './nearest.ts';

const IN_COMMANDS = ['trial.name', 'trial.dir', 'trial.seed', 'trial.resumeFrom', 'shared.dir'];
const IN_QUERIES = ['trial.name', 'trial.seconds', 'pod.name', 'experiment.name', 'experiment.namespace'];

/** An argument whose placeholder has no value is left out, so a misspelt one would go unnoticed. */
export function checkPlaceholders(spec: Spec, isFixed: (name: string) => boolean, findings: Findings): void {
  const { trainable, parameters, prepare, metrics } = spec;

  function check(text: string, field: string, names: string[], isKnown: (name: string) => boolean): void {
    if (findings.isFull) return;
    for (const [, name] of text.matchAll(/\\\{\{|\{\{([^{}]+)\}\}/g)) {
      if (name === undefined || [name, name.trim()].some((one) => names.includes(one) || isKnown(one))) continue;
      const hint = didYouMean(name.trim(), names) || '; write \\{{ for a literal {{';
      findings.refuse(field, `the placeholder ${show(name)} has no value here${hint}`);
      break;
    }
  }

  const names = parameters.map(({ name }) => name);
  const parents = new Set(names.flatMap((name) => [...name.matchAll(/\//g)].map(({ index }) => name.slice(0, index))));
  const inConfig = (name: string): boolean =>
    isFixed(name) || parents.has(name) || names.some((other) => name[other.length] === '/' && name.startsWith(other));
  const inTrial = [...names, ...IN_COMMANDS];
  for (const [index, argument] of (trainable.command ?? []).entries()) {
    check(argument, `trainable.command[${index}]`, inTrial, inConfig);
  }
  check(metrics?.file ?? '', 'metrics.file', inTrial, inConfig);
  for (const [index, argument] of (prepare?.command ?? []).entries()) {
    check(argument, `prepare.command[${index}]`, ['shared.dir'], isFixed);
  }
  for (const [index, { query }] of (metrics?.prometheus ?? []).entries()) {
    check(query, `metrics.prometheus[${index}].query`, IN_QUERIES, () => false);
  }
  for (const [index, name] of names.entries()) {
    if (!trainable.command || !IN_COMMANDS.includes(name)) continue;
    findings.refuse(`parameters[${index}].name`, `${show(name)} is a reserved placeholder`);
  }
}
