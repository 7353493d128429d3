import type { SpecInput } from '../../operator/api/spec.ts';
import type { Findings } from '../conversion/findings.ts';
import type { KatibSpec } from './schema.ts';

type Objective = NonNullable<SpecInput['objectives']>[number];

export function convertObjective(spec: KatibSpec, findings: Findings): Objective {
  const { objectiveMetricName: metric, type, goal, metricStrategies, additionalMetricNames = [] } = spec.objective;
  const mode = type === 'minimize' ? 'min' : 'max';
  // Katib takes each metric's best value by default.
  const strategyOf = (name: string): string => metricStrategies.find((other) => other.name === name)?.value ?? mode;
  const isLatest = strategyOf(metric) === 'latest';
  if (strategyOf(metric) !== mode && !isLatest) {
    findings.refuse(
      `spec.objective.metricStrategies[${metricStrategies.findIndex(({ name }) => name === metric)}].value`,
      'a trial scores its best or its latest value, not its worst',
    );
  }
  findings.noteDifference(
    'spec.objective',
    `printing ${metric}=nan fails a trial, and done=true ends it; Katib lets it run on` +
      (isLatest ? '' : '. A failed trial can still win with its best value; in Katib it has no value'),
  );
  const extremes = additionalMetricNames.filter((name) => strategyOf(name) !== 'latest');
  if (extremes.length > 0) {
    findings.noteDifference(
      'spec.objective.additionalMetricNames',
      `a Trial shows the latest value of ${extremes.join(', ')}, not the lowest or highest`,
    );
  }
  if (goal !== undefined) noteGoal(spec, isLatest, findings);
  // Katib looks at the goal only when a trial has ended, so the winner always gets to save its model.
  return { metric, mode, scope: isLatest ? 'last' : 'best', goal, onGoal: goal === undefined ? undefined : 'Finish' };
}

function noteGoal({ parallelTrialCount, maxTrialCount }: KatibSpec, isLatest: boolean, findings: Findings): void {
  if (parallelTrialCount > 1 && maxTrialCount !== 1) {
    findings.noteDifference(
      'spec.objective.goal',
      'the trial that reaches it runs to its end, but the others are stopped. Katib lets them finish, so one could still win',
    );
  }
  if (isLatest)
    findings.noteDifference('spec.objective.goal', "any of a trial's values can reach it; in Katib only the last can");
}
