import type { Candidate, Split } from '../script.ts';

// What a metric's name says about it.

const LOWER_IS_BETTER =
  /^(\w*loss(es)?|err(or)?|r?mse|rmsle|mae|mape|perplexity|ppl|cost|nll|bp[cbd]|[wc]er|fid|regret)$/;
const HIGHER_IS_BETTER =
  /^(acc\d?|accuracy|top[15]|prec\d?|precision|recall|auc|auroc|f1|r2|score|rewards?|returns?|bleu|rouge\w?|m?iou|dice|m?ap\d*|psnr|ssim|ndcg|mrr|correlation|pearson|spearmanr?|mcc)$/;
/** With one of these, a name such as `loss_scale` or `error_count` is no score. */
const NOT_A_SCORE =
  /^(weight|scale|coef|type|fn|code|count|every|interval|threshold|time|std|grad|mixed|smoothing|size)$/;
/** These turn a direction around. */
const UNCLEAR = /^(neg|negative|minus|inv|delta|diff|gap|drop|improvement)$/;
/** The losses of reinforcement learning and of a GAN say nothing about how good the model is. */
const ONE_TERM = /\b(value|policy|actor|critic|td|qf?\d?|pg|v|alpha|[dg]) loss|\bloss [dg]$|^losses /;
const SPLITS: [RegExp, Split][] = [
  [/^(va?l|valid|validat(e|ion|ing)|dev|eval|evaluat(e|ion|ing))$/, 'validation'],
  [/^test(ing)?$/, 'test'],
  [/^(tr|trn|train|training)$/, 'training'],
];

export const wordsOf = (text: string): string[] =>
  text
    .replace(/([a-z]{2})([A-Z])/g, '$1 $2')
    .toLowerCase()
    .replace(/\btop[-_ ]?(\d)/g, 'top$1')
    .match(/[a-z][a-z0-9]*/g) ?? [];

export function modeOf(name: string): Candidate['mode'] {
  const words = wordsOf(name);
  if (words.some((word) => NOT_A_SCORE.test(word) || UNCLEAR.test(word))) return undefined;
  // `dice_loss` and `top1_error` fall, and `losses/entropy` is only filed with the losses.
  if (wordsOf(name.replace(/^losses\//, '')).some((word) => LOWER_IS_BETTER.test(word))) return 'min';
  return words.some((word) => HIGHER_IS_BETTER.test(word)) ? 'max' : undefined;
}

/** By the last word that names a part of the data. */
export function splitOf(text: string): Split | undefined {
  const splits = wordsOf(text).map((word) => SPLITS.find(([pattern]) => pattern.test(word))?.[1]);
  return splits.findLast(Boolean);
}

export function clockKind(name: string): 'epoch' | 'step' | undefined {
  const words = wordsOf(name).join(' ');
  if (/^((train|current) )?(epoch|round)$/.test(words)) return 'epoch';
  return /^((global|total) )?(step|iter|iteration|timesteps?)( num)?$/.test(words) ? 'step' : undefined;
}

/** `context` is other text that may name the data, such as the function that reports it. */
export function named(metric: string, context = ''): Candidate {
  const words = wordsOf(metric);
  const isPartial =
    words.some((word) => /^(best|batch|running|step|iter|max|min)$/.test(word)) || ONE_TERM.test(words.join(' '));
  return { metric, mode: modeOf(metric), split: splitOf(metric) ?? splitOf(context), isPartial };
}
