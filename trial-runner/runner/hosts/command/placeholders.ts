import { lookUp, readTree, writeTree } from '../config.ts';

const PLACEHOLDER = /\\\{\{|\{\{([^{}]+)\}\}/g;

export interface PlaceholderValues {
  sharedDir: string;
  /** As `configText` gives it. */
  config?: string;
  trial?: { name: string; dir: string; seed: number; resumeFrom?: string };
}

/** Fills in `{{name}}`, in one pass, so a value is never expanded again. `\{{` is a literal `{{`. */
export function expandCommand(command: string[], { sharedDir, config, trial }: PlaceholderValues): string[] {
  const tree = readTree(config ?? '{}');
  const reserved = new Map([
    ['shared.dir', sharedDir],
    ['trial.name', trial?.name],
    ['trial.dir', trial?.dir],
    ['trial.seed', trial?.seed.toString()],
    ['trial.resumeFrom', trial?.resumeFrom],
  ]);
  const valueFor = (name: string): string | undefined => {
    const value = reserved.has(name) ? reserved.get(name) : lookUp(tree, name);
    return value === undefined || typeof value === 'string' ? value : writeTree(value);
  };
  return command.flatMap((argument) => {
    let complete = true;
    const expanded = argument.replace(PLACEHOLDER, (_, name: string | undefined) => {
      const value = name === undefined ? '{{' : (valueFor(name) ?? valueFor(name.trim()));
      complete &&= value !== undefined;
      return value ?? '';
    });
    return complete ? [expanded] : [];
  });
}
