import type { SpecInput } from '../../operator/api/spec.ts';
import type { Findings } from './findings.ts';
import type { KatibSpec } from './schema.ts';

const FIELD = 'spec.metricsCollectorSpec';
const DEFAULT_FILE = '/var/log/katib/metrics.log';
const LINKED_FILE = 'metrics.log';

export interface ConvertedCollector {
  metrics?: SpecInput['metrics'];
  /** Where the script writes its metrics, when not to its output. */
  file?: string;
}

/** The sidecar sees only the trial's folder, so the path that the script knows becomes a link into it. */
export function linkingCommand(file: string): string[] {
  return ['sh', '-c', 'ln -sf "$1" "$2" && shift 2 && exec "$@"', 'sh', `{{trial.dir}}/${LINKED_FILE}`, file];
}

export function convertCollector({ metricsCollectorSpec }: KatibSpec, findings: Findings): ConvertedCollector {
  const { collector, source } = metricsCollectorSpec;
  if (collector.kind !== 'StdOut' && collector.kind !== 'File') {
    const problem = `${collector.kind} cannot be converted; make the script print name=value, and use StdOut`;
    findings.refuse(`${FIELD}.collector.kind`, problem);
    return {};
  }
  const file = collector.kind === 'File' ? (source?.fileSystemPath?.path ?? DEFAULT_FILE) : undefined;
  const patterns = source?.filter?.metricsFormat?.map((filter, index) =>
    convertFilter(filter, (problem) => findings.refuse(`${FIELD}.source.filter.metricsFormat[${index}]`, problem)),
  );
  findings.noteDifference(
    FIELD,
    'every metric that is printed is kept, and each line with the objective counts as an iteration',
  );
  if (file === undefined) return { metrics: patterns?.length ? { patterns } : undefined };
  findings.noteDifference(
    `${FIELD}.source`,
    `${file} is a link into the trial's folder: the script must not delete or replace it`,
  );
  return { file, metrics: { file: LINKED_FILE, patterns } };
}

/** An escape, a character class, or the opening of a capturing group. */
const TOKEN = /\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]|\((?:\?P?<\w+>|(?!\?))/gs;
/** RE2 syntax that JavaScript would accept with another meaning. */
const ONLY_IN_GO = /^\\[pPQCa]$|\[:\^?\w+:\]|^\[\^?\]|^\[.*(?<!\\)\\[pP]/s;

/** Katib takes the first group of a Go expression as the name, and the second as the value. */
export function convertFilter(filter: string, refuse: (problem: string) => void): string {
  const names = ['name', 'value'];
  const [, flags, body = filter] = filter.match(/^\(\?([ims]+)\)(.*)$/s) ?? [];
  const pattern = body.replace(TOKEN, (token) => {
    if (ONLY_IN_GO.test(token)) refuse(`${token} is Go syntax that JavaScript lacks; list the characters`);
    if (!token.startsWith('(')) return { '\\A': '^', '\\z': '$' }[token] ?? token;
    return names.length > 0 ? `(?<${names.shift()}>` : '(?:';
  });
  if (names.length > 0) refuse('needs two groups: the name of the metric, then its value');
  return flags ? `(?${flags}:${pattern})` : pattern;
}
