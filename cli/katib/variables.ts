import type { Findings } from '../conversion/findings.ts';
import { escapeBraces, type References, TRIAL_NAME, varies } from './references.ts';
import type { Container } from './schema.ts';

/** A container's variables. Kubernetes expands `$(NAME)` in its command, and Tunelet does not. */
export class Variables {
  /** Those that all trials share, which stay in the template. */
  readonly shared: NonNullable<Container['env']> = [];
  /** Undefined for a value that is known only in the pod. */
  readonly #values = new Map<string, string | undefined>([['KATIB_TRIAL_NAME', TRIAL_NAME]]);
  readonly #hasUnlisted: boolean;
  readonly #references: References;

  /** `setInPod` are those that Tunelet gives each pod. They replace the container's own. */
  constructor(container: Container, field: string, references: References, findings: Findings, setInPod: string[]) {
    for (const name of setInPod) this.#values.set(name, undefined);
    this.#hasUnlisted = container.envFrom !== undefined;
    this.#references = references;
    for (const [index, variable] of (container.env ?? []).entries()) {
      if (setInPod.includes(variable.name)) continue;
      const at = `${field}.env[${index}].value`;
      const { text, unknown } = this.expand(variable.value ?? '', at);
      const differs = varies(text);
      if (differs && unknown)
        findings.refuse(at, `cannot combine a trial's value with ${unknown}; join them in the command instead`);
      else if (unknown && setInPod.some((name) => unknown === `$(${name})`))
        findings.refuse(at, `cannot use ${unknown}, which only the command gets; use it there instead`);
      if (!differs) this.shared.push(variable);
      this.#values.set(variable.name, variable.valueFrom || unknown ? undefined : text);
    }
  }

  /** `NAME=value` for each one that differs between trials. */
  get assignments(): string[] {
    return [...this.#values].flatMap(([name, value]) => (value && varies(value) ? [`${name}=${value}`] : []));
  }

  /** A variable that is known only in the pod is left for a shell, and `unknown` names it. */
  expand(written: string, field: string): { text: string; unknown?: string } {
    let unknown: string | undefined;
    const filled = this.#references.fill(escapeBraces(written), field);
    const text = filled.replace(/\$\$|\$\((\w+)\)/g, (whole, name: string | undefined) => {
      if (name === undefined) return '$';
      const value = this.#values.get(name);
      if (value !== undefined) return value;
      if (!this.#values.has(name) && !(this.#hasUnlisted && name === name.toUpperCase())) return whole;
      unknown = whole;
      return `\${${name}}`;
    });
    return { text, unknown };
  }
}
