import { type Findings, type Rule, show } from './findings.ts';

export const TRAINABLE_KINDS = ['node', 'python', 'command'] as const;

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
  if (command && reconfigure === 'AfterLoad') {
    findings.refuse('trainable.reconfigure', 'AfterLoad needs a class, not a command');
  }
};

function checkArguments(list: string[] | undefined, field: string, findings: Findings): void {
  if (list?.[0] === '') findings.refuse(`${field}[0]`, 'must name a program');
  if (list?.length === 1 && /^[\w.-]+ \S/.test(list[0] ?? '')) {
    findings.warn('UnsplitCommand', `${field}[0]`, 'is taken as the name of one program; make each argument an item');
  }
  const index = list?.findIndex((argument) => argument.includes('\0')) ?? -1;
  if (index >= 0) findings.refuse(`${field}[${index}]`, 'an argument cannot contain a NUL character');
}
