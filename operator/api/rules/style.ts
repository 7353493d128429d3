import { schedulerKind, traitsOf } from '../scheduler.ts';
import type { Rule } from './findings.ts';

const STYLE = 'trainable.style optuna';

/** An Optuna objective saves no checkpoint, takes no config, and has only the value that it returns. */
export const checkStyle: Rule = (spec, findings) => {
  const { trainable, scheduler, objectives, progress, search, parameters } = spec;
  if (!trainable.style) return;
  if (trainable.python === undefined) findings.refuse('trainable.style', 'optuna needs a function in trainable.python');
  if (trainable.reconfigure === 'AfterLoad')
    findings.refuse('trainable.reconfigure', `AfterLoad needs a class, not ${STYLE}`);
  if (objectives.length === 0)
    findings.refuse('objectives', `is required, since under ${STYLE} it names the values that the function returns`);
  objectives.forEach(({ metric, scope }, index) => {
    if (scope === 'best')
      findings.refuse(`objectives[${index}].scope`, `cannot be best under ${STYLE}; return the best value instead`);
    if (metric === 'step' || metric === 'done')
      findings.refuse(`objectives[${index}].metric`, `${metric} has another meaning in a result; pick another name`);
  });
  findings.distinct(
    'objectives',
    'metric',
    objectives.map(({ metric }) => metric),
  );

  const field = `scheduler.${schedulerKind(scheduler)}`;
  if (traitsOf(scheduler).needsCheckpoints)
    findings.refuse(field, 'needs checkpoints, and an Optuna objective saves none; use median, or asha with mode Stop');
  else if (scheduler && objectives.length > 1)
    findings.refuse(field, 'has nothing to decide on, since trial.report() does not work with several objectives');
  if (spec.checkpoints.from !== undefined)
    findings.refuse('checkpoints.from', 'cannot be given to an Optuna objective, which loads no checkpoint');
  if (progress && progress.metric !== 'step')
    findings.refuse('progress.metric', `must be step under ${STYLE}, which is the step of trial.report()`);
  if (search.algorithm === 'grid' && parameters.length === 0)
    findings.refuse('search.algorithm', `under ${STYLE}, grid needs its values in spec.parameters`);
  for (const name of ['config', 'configText'] as const) {
    if (spec[name] !== undefined)
      findings.refuse(name, `cannot be given to an Optuna objective, which takes only a trial`);
  }
};
