import { posix } from 'node:path';
import { show } from '../../operator/api/rules/findings.ts';
import type { Findings } from '../conversion/findings.ts';
import type { References } from './references.ts';
import type { Container } from './schema.ts';
import type { Variables } from './variables.ts';

/** A shell splits, expands or drops such a word. */
const NEEDS_SHELL = /[\s"'`$&|;<>()*?\\~#]|^$/;
/** An assignment or one of the shell's own commands. */
const NO_PROGRAM = /^\w+=|^(exec|eval|command|\.)$/;
const PRINTS_NOTHING = /^(cd|export|set|source|\.|mkdir)\s|^#|^$/;

/** Katib takes the words after these as the script, and starts no shell of its own. */
export const isShellScript = ([program = '', option]: string[]): boolean =>
  ['sh', 'bash'].includes(program) && option === '-c';

/** The container's command and arguments, with placeholders. Katib joins them with spaces, and gives that to a shell. */
export function convertCommand(
  container: Container,
  field: string,
  { variables, references }: { variables: Variables; references: References },
  findings: Findings,
): string[] {
  if (!container.command?.length) {
    findings.refuse(`${field}.command`, "is required, since the image's entrypoint is not run; write it here");
  }
  const words = (['command', 'args'] as const).flatMap((list) =>
    (container[list] ?? []).map((word, index) => variables.expand(word, `${field}.${list}[${index}]`).text),
  );
  const [program = '', option, script = ''] = words;
  if (isShellScript(words)) return [program, '-c', words.slice(2).join(' ')];

  const needsShell = (word: string): boolean =>
    [word.replaceAll('\\{{', ''), ...references.listedValues(word)].some((text) => NEEDS_SHELL.test(text));
  if (!NO_PROGRAM.test(program) && !words.some(needsShell)) return words;
  const takesScript = /^(\w*sh|python[\d.]*)$/.test(posix.basename(program)) && /^-\w*c$/.test(option ?? '');
  if (takesScript && /^[^"'].*\s/s.test(script)) {
    findings.noteDifference(
      `${field}.command`,
      `Katib's shell splits ${show(script)} into words, so ${program} gets only the first as its script. ` +
        'The import does the same; check trainable.command',
    );
  }
  return ['sh', '-c', words.join(' ')];
}

/** Whether more than the last part of a shell's script may print. */
export function hasSeveralSteps([, option, script = '']: string[]): boolean {
  if (option !== '-c' || script.includes('<<')) return false;
  const steps = script.replace(/\\.|'[^']*'|"(?:\\.|[^"\\])*"/gs, '_').split(/&&|\|\||[;\n]/);
  return steps.filter((step) => !PRINTS_NOTHING.test(step.trim())).length > 1;
}
