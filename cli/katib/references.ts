import type { Findings } from '../conversion/findings.ts';
import type { Katib } from './schema.ts';

const REFERENCE = /\$\{(trialParameters|trialSpec)\.([^}]+)\}/g;
export const TRIAL_NAME = '{{trial.name}}';

/** What each `${trialParameters.x}` and `${trialSpec.x}` of a trial template stands for. */
export class References {
  readonly #katib: Katib;
  readonly #findings: Findings;
  readonly #used = new Set<string>();

  constructor(katib: Katib, findings: Findings) {
    this.#katib = katib;
    this.#findings = findings;
  }

  /** Inserts the values that all trials share, and a placeholder for each value that varies. */
  fill(text: string, field: string): string {
    return text.replace(REFERENCE, (whole, scope: string, name: string) => {
      const key = scope === 'trialSpec' ? name : this.#reference(name)?.match(/^\$\{trialSpec\.(.+)\}$/)?.[1];
      const value = key === undefined ? this.#parameter(name) : this.#metadata(key);
      if (value !== undefined) this.#used.add(value);
      else if (key === 'Namespace') this.#findings.refuse(field, `${whole} needs metadata.namespace; write it there`);
      else this.#findings.refuse(field, `${whole} is not defined in this file`);
      return value ?? '';
    });
  }

  /** Whether a text that was filled got this placeholder. */
  hasUsed(placeholder: string): boolean {
    return this.#used.has(placeholder);
  }

  /** The listed values of the parameters in a filled text. */
  listedValues(text: string): string[] {
    const { parameters } = this.#katib.spec;
    return parameters.flatMap(({ name, feasibleSpace }) => (text.includes(`{{${name}}}`) && feasibleSpace.list) || []);
  }

  #reference(name: string): string | undefined {
    return this.#katib.spec.trialTemplate.trialParameters.find((parameter) => parameter.name === name)?.reference;
  }

  #parameter(name: string): string | undefined {
    const reference = this.#reference(name);
    return this.#katib.spec.parameters.some(({ name }) => name === reference) ? `{{${reference}}}` : undefined;
  }

  #metadata(key: string): string | undefined {
    const { kind, apiVersion, metadata } = this.#katib.spec.trialTemplate.trialSpec ?? {};
    const known = new Map([
      ['Name', TRIAL_NAME],
      ['Namespace', this.#katib.metadata.namespace],
      ['Kind', kind],
      ['APIVersion', apiVersion],
      ...Object.entries(metadata?.labels ?? {}).map(([name, value]) => [`Labels[${name}]`, value] as const),
      ...Object.entries(metadata?.annotations ?? {}).map(([name, value]) => [`Annotations[${name}]`, value] as const),
    ]);
    return known.get(key);
  }
}

/** Makes a user's `{{` literal, so that `varies` and the runner do not take it for a placeholder. */
export const escapeBraces = (text: string): string => text.replaceAll('{{', '\\{{');

/** Whether an escaped and filled text differs between trials. */
export const varies = (text: string): boolean => text.replaceAll('\\{{', '').includes('{{');
