import { posix } from 'node:path';
import type { SpecInput } from '../../operator/api/spec.ts';
import type { Findings } from '../conversion/findings.ts';
import { convertFilter, defaultFilter, MATCHES_NOTHING } from './filter.ts';
import { linkingCommand } from './metrics-path.ts';
import type { KatibSpec } from './schema.ts';

const FIELD = 'spec.metricsCollectorSpec';
const DEFAULT_FILE = '/var/log/katib/metrics.log';
const DEFAULT_EVENTS = '/var/log/katib/tfevent';
const OWN_FILE = 'metrics.log';
const OWN_EVENTS = 'tfevent';

const PRINT = 'make the script print name=value, and use StdOut';
const REFUSED = new Map([
  ['Push', `a Push script sends its metrics to Katib's database; ${PRINT}`],
  ['Custom', `a Custom collector sends its metrics to Katib's database; use File with a filter, or ${PRINT}`],
  ['PrometheusMetric', `an endpoint is read only when the script prints a result; ${PRINT}`],
]);

export interface ConvertedCollector {
  metrics?: SpecInput['metrics'];
  /** Goes in front of the command. */
  prefix?: string[];
  /** Where Katib mounts an empty volume. Scripts rely on being able to write there. */
  folder?: string;
}

export function convertCollector(spec: KatibSpec, findings: Findings): ConvertedCollector {
  const { collector, source } = spec.metricsCollectorSpec;
  const path = source?.fileSystemPath?.path;
  if (collector.kind === 'StdOut') return { metrics: convertLines(spec, undefined, findings) };
  if (collector.kind === 'TensorFlowEvent') return convertEvents(spec, path || DEFAULT_EVENTS, findings);
  if (collector.kind === 'File') {
    const file = path || DEFAULT_FILE;
    return {
      metrics: { file: OWN_FILE, ...convertLines(spec, file, findings) },
      prefix: linkingCommand(file, OWN_FILE),
      folder: mountable(posix.dirname(file)),
    };
  }
  findings.refuse(
    `${FIELD}.collector.kind`,
    REFUSED.get(collector.kind) ?? `${collector.kind} has no equivalent; ${PRINT}`,
  );
  return {};
}

const mountable = (folder: string): string | undefined => (/^\/./.test(folder) ? folder : undefined);

function convertLines(spec: KatibSpec, file: string | undefined, findings: Findings): SpecInput['metrics'] {
  const { source } = spec.metricsCollectorSpec;
  const metric = spec.objective.objectiveMetricName;
  if (file !== undefined && source?.fileSystemPath?.format === 'JSON') {
    noteWiderReading(`the JSON in ${file}`, `${metric} also counts where the script prints it`, findings);
    return undefined;
  }
  const filters = (source?.filter?.metricsFormat ?? []).map((filter, index) =>
    convertFilter(filter, (problem) => findings.refuse(`${FIELD}.source.filter.metricsFormat[${index}]`, problem)),
  );
  const pair = `"${metric}=0.5"`;
  const forms = `${filters.length > 0 ? `${pair}, ` : ''}JSON and Python dicts count too`;
  noteWiderReading(
    `${filters.length > 0 ? 'what the filter matches' : pair}${file ? ` in ${file}` : ''}`,
    file ? `${forms}, also where the script prints them` : forms,
    findings,
  );
  return { patterns: filters.length > 0 ? filters : [defaultFilter(metric)] };
}

/** In Katib's `test/accuracy`, `test` is a folder of event files and `accuracy` is the tag. */
function convertEvents({ objective }: KatibSpec, path: string, findings: Findings): ConvertedCollector {
  const folder = posix.normalize(path).replace(/(?<=.)\/$/, '');
  const [inner, tag] = [posix.dirname(objective.objectiveMetricName), posix.basename(objective.objectiveMetricName)];
  // That may be the collector's own folder, which then has to keep its name.
  const own = folder.endsWith(`/${inner}`) ? posix.join(OWN_EVENTS, inner) : OWN_EVENTS;
  noteWiderReading(
    `tags that start with ${tag}, in ${inner === '.' ? `all folders of ${folder}` : `the folder ${inner}`}`,
    `it is one series with exactly that tag, and a printed "${objective.objectiveMetricName}=0.5" can count too`,
    findings,
  );
  return {
    metrics: { tensorboard: OWN_EVENTS, patterns: [MATCHES_NOTHING] },
    prefix: linkingCommand(folder, `${own}/.`),
    folder: mountable(folder),
  };
}

function noteWiderReading(byKatib: string, here: string, findings: Findings): void {
  findings.noteDifference(FIELD, `Katib reads only ${byKatib}. Here ${here}. Give that name to no other number`);
}
