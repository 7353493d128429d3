import { named } from '../metrics/names.ts';
import type { Candidate, Input } from '../script.ts';
import { argumentOf, lastName } from './facts.ts';
import { lightningCandidates, usesLightning } from './lightning.ts';
import type { Source } from './source.ts';
import { trainerCandidates } from './trainer.ts';

// Metrics that a library prints or writes for the script.

function kerasCandidates(source: Source): Candidate[] {
  const fits = source.calls(/^fit$/).filter(({ keywords }) => keywords.validation_data ?? keywords.validation_split);
  const [fit] = fits;
  if (!fit || !source.imports('keras', 'tensorflow', 'tf_keras') || source.value(fit.keywords.verbose, fit.place) === 0)
    return [];
  const monitors = source
    .calls(/^(ModelCheckpoint|EarlyStopping)$/)
    .flatMap(({ keywords, place }) => source.text(keywords.monitor, place) ?? []);
  const compiled = source
    .calls(/^compile$/)
    .flatMap(({ keywords, place }) => source.value(keywords.metrics, place) ?? []);
  const names = ['loss', ...compiled.filter((name) => name === 'accuracy')].map((name) => `val_${name}`);
  const iterations =
    fits.length === 1 && !fit.keywords.validation_freq && fit.place.loops.length === 0
      ? source.number(fit.keywords.epochs, fit.place)
      : undefined;
  return [...names, ...monitors.filter((name) => name.startsWith('val_'))].map((name) => ({
    ...named(name),
    isStated: name === monitors[0],
    iterations,
  }));
}

/** timm appends each epoch's scores to summary.csv, in a new folder under its output folder. */
function timmCandidates(source: Source, inputs: Input[]): Candidate[] {
  const hasOwnCopy = ['summary.csv', 'eval_'].every((text) => source.facts.texts.includes(text));
  if (!(source.imports('timm') || hasOwnCopy) || source.calls(/^update_summary$/).length === 0) return [];
  const metric = `eval_${inputs.find(({ name }) => name === 'eval-metric')?.defaultValue ?? 'top1'}`;
  return [
    {
      ...named(metric),
      isStated: true,
      sources: { file: '**/summary.csv' },
      progress: { metric: 'epoch', zeroBased: true },
    },
  ];
}

function tensorBoardCandidates(source: Source): Candidate[] {
  return source.calls(/^(add_scalar|scalar)$/).flatMap((call) => {
    const tag = source.text(argumentOf(call, 'tag', 0), call.place);
    if (tag === undefined || source.isSkipped(call.place)) return [];
    // CleanRL logs its last evaluation one episode at a time, with the episode's number as the step.
    const { over } = call.place.loops.at(-1) ?? {};
    const isOneEpisode =
      over?.kind === 'call' && over.name === 'enumerate' && /return|reward/i.test(lastName(over.args[0]));
    const candidate = named(tag);
    return [
      { ...candidate, isPartial: candidate.isPartial || isOneEpisode, sources: { tensorboard: true }, counter: 'step' },
    ];
  });
}

export function loggedCandidates(source: Source, inputs: Input[]): Candidate[] {
  return [
    ...(usesLightning(source) ? lightningCandidates(source, inputs) : []),
    ...trainerCandidates(source, inputs),
    ...kerasCandidates(source),
    ...timmCandidates(source, inputs),
    ...tensorBoardCandidates(source),
  ];
}
