import { type Findings, type Rule, show } from './findings.ts';
import { RESERVED } from './template.ts';

export const STOP_KINDS = ['atLeast', 'atMost', 'plateau'] as const;

export const checkMetrics: Rule = ({ objectives, stop, metrics, trainable }, findings, place) => {
  const objectiveNames = objectives.map(({ metric }) => metric);
  findings.distinct('objectives', 'metric', objectiveNames);
  objectives.forEach(({ goal }, index) => {
    if (index === 0 || goal === undefined) return;
    findings.warn('GoalUnused', `objectives[${index}].goal`, "only the first objective's goal ends an experiment");
  });
  for (const [index, rule] of stop.entries()) findings.exactlyOne(`stop[${index}]`, rule, STOP_KINDS);

  if (!metrics) return;
  for (const source of ['patterns', 'file', 'tensorboard'] as const) {
    if (metrics[source] === undefined || metrics[source] === false || trainable.command) continue;
    findings.refuse(`metrics.${source}`, 'is only for trainable.command; a class or function returns its metrics');
  }
  const { tensorboard = false } = metrics;
  if (typeof tensorboard !== 'boolean' && (typeof tensorboard !== 'string' || tensorboard === '')) {
    findings.refuse('metrics.tensorboard', `must be true or the name of a folder, not ${show(tensorboard)}`);
  }
  for (const source of ['file', 'tensorboard'] as const) {
    const path = metrics[source];
    if (place !== 'cluster' || typeof path !== 'string' || !path.startsWith('/')) continue;
    if (RESERVED.mounts.some((mount) => path.startsWith(`${mount}/`))) continue;
    findings.refuse(`metrics.${source}`, 'is read by the sidecar, which cannot see this path; put it in {{trial.dir}}');
  }
  for (const [index, pattern] of (metrics.patterns ?? []).entries()) {
    checkPattern(pattern, `metrics.patterns[${index}]`, findings);
  }
  if (metrics.scrape?.port === RESERVED.port) findings.refuse('metrics.scrape.port', "is the sidecar's own port");
  if (metrics.scrape && !metrics.scrape.path.startsWith('/'))
    findings.refuse('metrics.scrape.path', 'must start with /');
  findings.distinct('metrics.prometheus', 'name', metrics.prometheus?.map(({ name }) => name) ?? []);
};

function checkPattern(pattern: string, field: string, findings: Findings): void {
  try {
    new RegExp(pattern);
    // The empty first alternative matches at once, which lists the groups without running the pattern.
    const groups = new RegExp(`|${pattern}`).exec('')?.groups ?? {};
    const missing = ['name', 'value'].filter((group) => !(group in groups)).map((group) => `(?<${group}>...)`);
    if (missing.length > 0) findings.refuse(field, `needs the named group ${missing.join(' and ')}`);
  } catch (error) {
    const cause = String(error).split(': ').at(-1);
    const hint = pattern.includes('(?P<') ? '; write (?<name>...) for (?P<name>...)' : '';
    findings.refuse(field, `is not a JavaScript regular expression: ${cause}${hint}`);
  }
}
