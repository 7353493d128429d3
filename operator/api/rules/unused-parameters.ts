import { isPlaceholder } from '../../../trial-runner/protocol/placeholders.ts';
import type { Spec } from '../spec.ts';
import { type Findings, nameList, show } from './findings.ts';
import { partsOf, type Scope } from './placeholders.ts';
import { isInside } from './possible-values.ts';

/** A command gets a parameter through an argument or through `TUNELET_CONFIG`. Without either, its best value is chance. */
export function checkUnusedParameters(spec: Spec, scope: Scope, code: string | undefined, findings: Findings): void {
  const { parameters, trainable } = spec;
  const template = JSON.stringify(spec.template ?? {});
  const texts = [...(trainable.command ?? []), ...(trainable.interpreter ?? []), template, code];
  if (!trainable.command || texts.some((text) => text?.includes('TUNELET_CONFIG'))) return;
  // They are in `wandb.config`.
  if (trainable.framework === 'wandb') return;
  // That mistake has its own warning, and has to be fixed first.
  if (findings.warnings.some(({ reason }) => reason === 'UnsplitCommand')) return;

  const placeholders = trainable.command.flatMap((argument) => partsOf(argument, scope).filter(isPlaceholder));
  const passed = [...new Set(placeholders.map(({ name }) => name))];
  const overlaps = (a: string, b: string): boolean => a === b || isInside(a, b) || isInside(b, a);
  const used = new Set(parameters.filter(({ name }) => passed.some((other) => overlaps(name, other))));
  // The set grows while it is read: a parameter that steers a used one is used.
  for (const { when, derived } of used) {
    for (const other of parameters) if (other.name === when?.parameter || other.name === derived?.from) used.add(other);
  }
  const unused = parameters.filter((parameter) => !used.has(parameter));
  const [first] = unused;
  if (!first) return;

  const { name } = first;
  const solution = template.includes(`{{${name}}}`)
    ? `Placeholders in template are not filled in; start the command with env and "NAME={{${name}}}"`
    : `Add an argument such as "--${name}={{${name}}}"`;
  const names = nameList(unused.map((parameter) => show(parameter.name)));
  findings.warn(
    'UnusedParameter',
    `parameters[${parameters.indexOf(first)}]`,
    `no argument of the command uses ${names}. Unless the script reads the file in TUNELET_CONFIG, it never gets ${unused.length === 1 ? 'this parameter, and its best value means' : 'these parameters, and their best values mean'} nothing. ${solution}`,
  );
}
