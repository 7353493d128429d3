import type { Candidate, Criterion } from '../script.ts';
import { modeOf, splitOf, wordsOf } from './names.ts';

const SPELLINGS: Record<string, string> = { accuracy: 'acc', losses: 'loss', perplexity: 'ppl', error: 'err' };

/** What is measured, whatever the data: `acc` for both `epoch_acc` and `val Accuracy`. */
export function measureOf(name: string): string {
  const words = wordsOf(name.replaceAll('@', '')).filter((word) => modeOf(word));
  return words.map((word) => SPELLINGS[word] ?? word).join(' ');
}

/** The candidates that are the score by which the script picks its best model. */
export function matching(candidates: Candidate[], { name, mode }: Criterion): Candidate[] {
  const possible = candidates.filter(
    (it) => it.split !== 'training' && (!it.isPartial || it.isStated) && (!mode || (it.mode ?? mode) === mode),
  );
  const sure = possible.filter(({ metric, isCompared }) => isCompared || metric === name);
  const [measure, split] = [measureOf(name), splitOf(name)];
  const isAlike = (it: Candidate): boolean =>
    measure !== '' && measureOf(it.metric) === measure && (!split || (it.split ?? split) === split);
  return sure.length > 0 ? sure : possible.filter(isAlike);
}
