import { distance } from 'fastest-levenshtein';
import { show } from './findings.ts';

const fold = (name: string): string => name.slice(0, 128).toLowerCase().replace(/[_-]/g, '');

/** The known name that `name` is most likely a typo of, if any is close. */
function nearest(name: string, known: readonly string[]): string | undefined {
  const typed = fold(name);
  let best: string | undefined;
  let least = Math.max(2, Math.floor(typed.length / 3)) + 1;
  for (const candidate of known) {
    const meant = fold(candidate);
    const edits = distance(typed, meant);
    if (edits < least && edits < Math.max(typed.length, meant.length)) [best, least] = [candidate, edits];
  }
  const overlaps = (candidate: string): boolean => typed.includes(fold(candidate)) || fold(candidate).includes(typed);
  return best ?? known.find((candidate) => Math.min(typed.length, candidate.length) >= 3 && overlaps(candidate));
}

/** The end of a message about an unknown name: a suggestion, or nothing. */
export function didYouMean(name: string, known: readonly string[]): string {
  const meant = nearest(name, known);
  return meant === undefined ? '' : `; did you mean ${show(meant)}?`;
}
