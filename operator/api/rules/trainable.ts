import type { Spec } from '../spec.ts';
import { readConfigText } from './config-text.ts';
import { type Findings, type Rule, show } from './findings.ts';
import { didYouMean } from './nearest.ts';

export const TRAINABLE_KINDS = ['node', 'python', 'command'] as const;

const RESERVED_PLACEHOLDERS = ['trial.name', 'trial.dir', 'trial.seed', 'trial.resumeFrom', 'shared.dir'];

export const checkTrainable: Rule = (spec, findings) => {
  const { node, python, command, interpreter, reconfigure } = spec.trainable;
  findings.exactlyOne('trainable', spec.trainable, TRAINABLE_KINDS);
  if (node !== undefined && /^#|#$/.test(node)) {
    findings.refuse('trainable.node', `must be file or file#Export, not ${show(node)}`);
  }
  if (python !== undefined && !/^.+:[\p{ID_Start}_][\p{ID_Continue}.]*$/u.test(python)) {
    const problem = `must be module:name or file.py:name, not ${show(python)}; a whole script goes in trainable.command`;
    findings.refuse('trainable.python', problem);
  }
  checkArguments(command, 'trainable.command', findings);
  checkArguments(interpreter, 'trainable.interpreter', findings);
  checkArguments(spec.prepare?.command, 'prepare.command', findings);

  const textConfig = readConfigText(spec.configText, findings);
  if (!command) return;
  if (reconfigure === 'AfterLoad') findings.refuse('trainable.reconfigure', 'AfterLoad needs a class, not a command');
  checkPlaceholders(spec, [spec.config, textConfig], findings);
};

function checkArguments(list: string[] | undefined, field: string, findings: Findings): void {
  if (list?.[0] === '') findings.refuse(`${field}[0]`, 'must name a program');
  if (list?.length === 1 && /^[\w.-]+ \S/.test(list[0] ?? '')) {
    findings.warn('UnsplitCommand', `${field}[0]`, 'is taken as the name of one program; make each argument an item');
  }
  const index = list?.findIndex((argument) => argument.includes('\0')) ?? -1;
  if (index >= 0) findings.refuse(`${field}[${index}]`, 'an argument cannot hold a NUL character');
}

/** The names in `{{name}}`. `\{{` is a literal `{{`. */
export function placeholdersIn(argument: string): string[] {
  return [...argument.matchAll(/\\\{\{|\{\{([^{}]*)\}\}/g)].flatMap(([, name]) =>
    name === undefined ? [] : name.trim(),
  );
}

function checkPlaceholders({ trainable, parameters }: Spec, configs: unknown[], findings: Findings): void {
  const names = parameters.map(({ name }) => name);
  names.forEach((name, index) => {
    if (!RESERVED_PLACEHOLDERS.includes(name)) return;
    findings.refuse(`parameters[${index}].name`, `${show(name)} is a reserved placeholder`);
  });
  const known = [...names, ...RESERVED_PLACEHOLDERS];
  const isKnown = (name: string): boolean =>
    known.some((other) => other === name || other.startsWith(`${name}/`) || name.startsWith(`${other}/`)) ||
    configs.some((config) => holds(config, name.split('/')));
  for (const [index, argument] of (trainable.command ?? []).entries()) {
    const unknown = placeholdersIn(argument).find((name) => !isKnown(name));
    if (unknown === undefined) continue;
    const hint = didYouMean(unknown, known) || '; write \\{{ for a literal {{';
    findings.refuse(`trainable.command[${index}]`, `${show(unknown)} names no parameter and nothing in config${hint}`);
  }
}

function holds(value: unknown, [key, ...rest]: string[]): boolean {
  if (key === undefined) return true;
  if (typeof value !== 'object' || value === null || !Object.hasOwn(value, key)) return false;
  return holds((value as Record<string, unknown>)[key], rest);
}
