// biome-ignore-all lint/suspicious/noTemplateCurlyInString: this is how W&B writes its macros
import type { Json } from '../../operator/api/parameter.ts';
import { displayText, numberIn } from '../../operator/api/typed-float.ts';
import type { Findings } from '../conversion/findings.ts';
import type { Sweep } from './schema.ts';

const DEFAULT_COMMAND = ['${env}', '${interpreter}', '${program}', '${args}'];
/** These stay in the command, and the runner fills them in for each trial. */
const ARGUMENTS = /\$\{args(_(no_hyphens|no_equals|no_boolean_flags|json|json_file|append_hydra|override_hydra))?\}/;
const VARIABLE = /\$\{envvar:(\w*)\}/;

export function convertCommand(sweep: Sweep, findings: Findings): string[] {
  const written = sweep.command?.length ? sweep.command : DEFAULT_COMMAND;
  const command = written.flatMap((item, index) => convertItem(item, `command[${index}]`, sweep, findings));
  // `env` does nothing unless a variable or an option follows it.
  if (written[0] === '${env}' && !/^-|=/.test(command[1] ?? '')) command.shift();
  const variables = (['project', 'entity'] as const).flatMap((key) =>
    sweep[key] ? [`WANDB_${key.toUpperCase()}=${sweep[key]}`] : [],
  );
  const whole = variables.length > 0 ? ['env', ...variables, ...command] : command;
  return whole.map((argument) => argument.replaceAll('{{', '\\{{'));
}

function convertItem(item: Json, field: string, { program }: Sweep, findings: Findings): string[] {
  // The agent writes each item as Python's `str` does.
  if (item === null) return ['None'];
  if (typeof item === 'boolean') return [item ? 'True' : 'False'];
  if (numberIn(item) !== undefined) return [displayText(item)];
  if (typeof item !== 'string') {
    findings.refuse(field, 'must be one argument, not a list or a map; put it in quotes');
    return [];
  }
  if (item === '${env}') return ['env'];
  if (item === '${interpreter}') return ['python3'];
  if (item === '${program}') {
    if (!program)
      findings.refuse('program', 'is required; add the name of the script, even if the sweep ran a function');
    return [program ?? ''];
  }
  const macro = ARGUMENTS.exec(item)?.[0];
  if (macro === item) return [item];
  const name = VARIABLE.exec(item)?.[1];
  if (name !== undefined) {
    findings.refuse(
      field,
      `a variable cannot be filled in; write the value of ${name} here, or let the script read it`,
    );
    return [];
  }
  if (/^\$\{[^{}]*\}$/.test(item)) {
    findings.warn(field, `${item} is not a macro that gives arguments, and is dropped`);
    return [];
  }
  if (macro) findings.warn(field, `${macro} is only filled in when it is a whole item, here as in W&B`);
  return [item];
}
