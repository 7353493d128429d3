import { readdirSync } from 'node:fs';
import { basename } from 'node:path';
import { numberOf } from '../../../trial-runner/runner/flatten.ts';
import { observeClock, type Result } from '../metrics/clock.ts';
import { named } from '../metrics/names.ts';
import { byRank, rank } from '../metrics/objective.ts';
import { printedCandidates } from '../metrics/printed.ts';
import type { Candidate, Script, Sources } from '../script.ts';
import { linesOf, type Recording, replay } from './recording.ts';

const MAX_FILES = 8;
/** Each costs one pass over the whole output. */
const MAX_CHECKED = 8;

const namesIn = (results: Result[]): string[] => [
  ...new Set(results.flatMap((result) => Object.keys(result).filter((name) => numberOf(result[name]) !== undefined))),
];

/** The files in the trial's folder that may hold metrics. Folders and numbers in their names differ between trials. */
function sourcesIn(folder: string): Sources[] {
  const paths = readdirSync(folder, { recursive: true, encoding: 'utf8' });
  const files = [/\.(csv|jsonl)$/, /^[^/]*(metric|result|score)[^/]*\.json$/].map((kind) =>
    paths
      .filter((path) => kind.test(path))
      .map((path) => (path.includes('/') ? '**/' : '') + basename(path).replace(/\d[\d._-]*\d/g, '*')),
  );
  const [tables = [], summaries = []] = files.map((names) =>
    [...new Set(names)].slice(0, MAX_FILES).map((file) => ({ file })),
  );
  return [...tables, ...(paths.some((path) => path.includes('tfevents')) ? [{ tensorboard: true }] : []), ...summaries];
}

/** The metrics that an experiment could read from the recorded run, each with its clock. */
export async function observedCandidates(recording: Recording, script: Script): Promise<Candidate[]> {
  const expected = (metric: string): Candidate | undefined =>
    script.candidates.toSorted(byRank).find((it) => it.metric === metric && !it.isPartial);
  const informed = (seen: Candidate): Candidate => {
    const { mode = seen.mode, split, isStated, isCompared } = expected(seen.metric) ?? {};
    // A logged name does not show that its values are single episodes.
    const isPartial =
      seen.isPartial ||
      script.candidates.some((it) => it.metric === seen.metric && it.isPartial && it.sources?.tensorboard);
    return { ...seen, isPartial, mode, split: seen.split ?? split, isStated, isCompared };
  };
  if (script.form !== 'command') return namesIn(recording.results).map((name) => informed(named(name)));

  const found: Candidate[] = [];
  // Files come first, since printed numbers are rounded.
  for (const sources of sourcesIn(recording.folder)) {
    const { results } = await replay({ chunks: [], folder: recording.folder }, sources);
    found.push(...namesIn(results).map((name) => ({ ...named(name), sources })));
  }
  found.push(...printedCandidates(linesOf(recording).map((text) => ({ text }))));
  const ranked = rank(found.map(informed), script.criterion);
  const checked: Candidate[] = [];
  for (const { counter, ...candidate } of ranked.filter(({ isPartial }) => !isPartial).slice(0, MAX_CHECKED)) {
    const { results, warnings } = await replay(recording, candidate.sources, candidate.metric, counter);
    if (results.length > 0)
      // A run that was cut off may have left half a row.
      checked.push({
        ...candidate,
        warnings: recording.hasEnded ? warnings : [],
        ...observeClock({ results, hasEnded: recording.hasEnded }, script.inputs, expected(candidate.metric)),
      });
  }
  return [...checked, ...ranked.filter(({ isPartial }) => isPartial)];
}
