import type { Spec } from '../spec.ts';
import { type Findings, show } from './findings.ts';

const FRAMEWORK_SETTING =
  /\b(save_best_only|restore_best_weights|load_best_model_at_end)\s*=\s*True\b|--load_best_model_at_end(?![ =][Ff]alse)|\bModelCheckpoint\([^()]{0,300}\bmonitor\s*=/;
/** An `if` that compares with a best value, and the lines of its block. */
const IF_BEST =
  /^([ \t]*)(if\b(?=[^\n]{0,200}[<>])[^\n]{0,200}(?:best|min_val|lowest)[^\n]{0,200}):[ \t]*(?:#.*)?\n((?:\1[ \t].*\n|\n){1,20})/gim;
const KEEPS_MODEL = /\b(save\w*|dump|state_dict)\(/;

/** The text by which a script keeps its best model. */
function keepsBest(code: string): string | undefined {
  const setting = FRAMEWORK_SETTING.exec(code)?.[0];
  return setting ?? code.matchAll(IF_BEST).find((match) => KEEPS_MODEL.test(match[3] ?? ''))?.[2];
}

/** Warns where a command plainly keeps its best model, while its trial is ranked by its last value. */
export function checkKeptModel({ objectives, trainable }: Spec, code: string | undefined, findings: Findings): void {
  const [first] = objectives;
  if (first?.scope !== 'last' || code?.includes('tunelet:ready')) return;
  const evidence = keepsBest(`${trainable.command?.join(' ')}\n${code?.replace(/\r|^[ \t]*#.*/gm, '') ?? ''}\n`);
  if (evidence === undefined) return;
  findings.warn(
    'ScopeMismatch',
    'objectives[0].scope',
    `the script keeps its best model (${show(evidence)}), but trials are ranked by their last ${first.metric}, which that model may not have scored; write "scope: best"`,
  );
}
