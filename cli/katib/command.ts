import { show } from '../../operator/api/rules/findings.ts';
import type { Findings } from './findings.ts';
import type { Container, Job, Katib } from './schema.ts';

const REFERENCE = /\$\{(trialParameters|trialSpec)\.([^}]+)\}/g;
const NEEDS_SHELL = /[\s"'`$&|;<>()*?\\~#]/;

/** What each `${trialParameters.x}` and `${trialSpec.x}` of a trial template stands for. */
export class References {
  readonly #katib: Katib;
  readonly #job: Job;
  readonly #findings: Findings;

  constructor(katib: Katib, job: Job, findings: Findings) {
    this.#katib = katib;
    this.#job = job;
    this.#findings = findings;
  }

  /** Inserts the values that all trials share, and a placeholder for each value that varies. */
  fill(text: string, field: string): { text: string; varies: boolean } {
    let varies = false;
    const filled = text.replace(REFERENCE, (whole, scope: string, name: string) => {
      const value = scope === 'trialSpec' ? this.#metadata(name) : this.#parameter(name);
      if (value === undefined) this.#findings.refuse(field, `${whole} is not defined in this file`);
      varies ||= value?.startsWith('{{') ?? false;
      return value ?? '';
    });
    return { text: filled, varies };
  }

  /** Whether a value that the text may take would be split or expanded by a shell. */
  needsShell(text: string): boolean {
    const { parameters } = this.#katib.spec;
    const values = parameters.flatMap(
      ({ name, feasibleSpace }) => (text.includes(`{{${name}}}`) && feasibleSpace.list) || [],
    );
    return [text, ...values].some((value) => NEEDS_SHELL.test(value));
  }

  #parameter(name: string): string | undefined {
    const { trialTemplate, parameters } = this.#katib.spec;
    const reference = trialTemplate.trialParameters.find((parameter) => parameter.name === name)?.reference;
    const key = reference?.match(/^\$\{trialSpec\.(.+)\}$/)?.[1];
    if (key !== undefined) return this.#metadata(key);
    return parameters.some((parameter) => parameter.name === reference) ? `{{${reference}}}` : undefined;
  }

  #metadata(key: string): string | undefined {
    const { kind, apiVersion, metadata } = this.#job;
    const known = new Map([
      ['Name', '{{trial.name}}'],
      ['Namespace', this.#katib.metadata.namespace],
      ['Kind', kind],
      ['APIVersion', apiVersion],
      ...Object.entries(metadata?.labels ?? {}).map(([name, value]) => [`Labels[${name}]`, value] as const),
      ...Object.entries(metadata?.annotations ?? {}).map(([name, value]) => [`Annotations[${name}]`, value] as const),
    ]);
    return known.get(key);
  }
}

/** The container's command with placeholders, and those of its variables that stay in the template. */
export function convertCommand(
  container: Container,
  field: string,
  references: References,
  findings: Findings,
): { command: string[]; env: Container['env'] } {
  if (!container.command?.length) {
    findings.refuse(`${field}.command`, "is required, since the image's entrypoint is not run; write it here");
  }
  const convert = (text: string, at: string): { text: string; varies: boolean } =>
    references.fill(expandVariables(text, container).replaceAll('{{', '\\{{'), at);

  const assignments: string[] = [];
  const env = container.env?.filter(({ name, value = '' }, index) => {
    const { text, varies } = convert(value, `${field}.env[${index}].value`);
    if (varies) assignments.push(`${name}=${text}`);
    return !varies;
  });
  const words = (['command', 'args'] as const).flatMap((list) =>
    (container[list] ?? []).map((word, index) => convert(word, `${field}.${list}[${index}]`).text),
  );

  // Katib joins the words with spaces for a shell, which splits and expands them again.
  const hasShell = ['sh', 'bash'].includes(words[0] ?? '') && words[1] === '-c';
  const shellWord = words.find((word) => references.needsShell(word));
  let command = words;
  if (hasShell) command = [...words.slice(0, 2), words.slice(2).join(' ')];
  else if (shellWord !== undefined || /^\w+=/.test(words[0] ?? '')) {
    command = ['sh', '-c', words.join(' ')];
    findings.noteDifference(
      `${field}.command`,
      `runs through sh -c, as Katib ran it, because of ${show(shellWord ?? words[0])}`,
    );
  }
  if (assignments.length === 0) return { command, env };
  findings.noteDifference(
    `${field}.env`,
    'variables that differ between trials are set by the program env, in the command',
  );
  return { command: ['env', ...assignments, ...command], env };
}

/** Kubernetes expands `$(NAME)` in a container's command, and Tunelet does not. A value known only in the pod is left to a shell. */
function expandVariables(text: string, { env = [], envFrom }: Container): string {
  return text.replace(/\$\$|\$\((\w+)\)/g, (whole, name: string | undefined) => {
    if (name === undefined) return '$';
    const variable = env.findLast((other) => other.name === name);
    return variable?.value ?? (variable || (envFrom && name === name.toUpperCase()) ? `\${${name}}` : whole);
  });
}
