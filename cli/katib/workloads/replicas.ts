import { isDeepStrictEqual } from 'node:util';
import { fieldPath } from '../../../operator/api/rules/findings.ts';
import { gpusOf } from '../../../operator/cluster/pods/gpus.ts';
import type { Findings } from '../../conversion/findings.ts';
import { isShellScript } from '../command.ts';
import type { Container, PodTemplate } from '../schema.ts';

// A PyTorchJob has a template for its Master and one for its Workers. Here all pods of a trial have the same.

type Variable = NonNullable<Container['env']>[number];

/** Where these differ, the Workers would train something else. */
const DECISIVE = ['image', 'envFrom', 'workingDir', 'volumeMounts'];
const ONE_TEMPLATE = "differs from the Master's, but all pods of a trial have one template";

const differing = (a: object, b: object): string[] =>
  Object.keys({ ...a, ...b }).filter((key) => !isDeepStrictEqual(Reflect.get(a, key), Reflect.get(b, key)));
const onlyIn = ({ env = [] }: Container, other: Container): Variable[] =>
  env.filter((variable) => !other.env?.some((theirs) => isDeepStrictEqual(variable, theirs)));

/** Within double quotes, a variable of the pod is still expanded. */
const quoted = (word: string): string => `"${word.replace(/["`\\]|\$(?!\{trialParameters\.|\(\w+\))/g, '\\$&')}"`;

/** One role's part of a script. Katib gives the Master's words to a shell as they are, and runs the Workers' as a list. */
function scriptOf({ command = [], args = [] }: Container, own: Variable[], isMaster: boolean): string {
  const valueFor = (whole: string, name: string): string => own.findLast((each) => each.name === name)?.value ?? whole;
  const expanded = (text: string): string => text.replace(/\$\((\w+)\)/g, valueFor);
  const words = [...command, ...args].map(expanded);
  const asMaster = isShellScript(words) ? `${words[0]} -c ${quoted(words.slice(2).join(' '))}` : words.join(' ');
  const exports = own.map(({ name, value = '' }) => `export ${quoted(`${name}=${expanded(value)}`)}\n`);
  return exports.join('') + (isMaster ? asMaster : words.map(quoted).join(' '));
}

/** The command and the variables that give each rank those of its role. `field` is the Workers' container. */
function byRank(master: Container, worker: Container, field: string, findings: Findings): Partial<Container> {
  const [first, others] = [onlyIn(master, worker), onlyIn(worker, master)];
  const referenced = [...first, ...others].find(({ valueFrom }) => valueFrom);
  if (referenced) findings.refuse(`${field}.env`, `${referenced.name} ${ONE_TEMPLATE}`);
  const scripts = [master, worker].map((container) => scriptOf(container, [], false));
  if (!master.command?.length || (scripts[0] === scripts[1] && first.length + others.length === 0))
    return { command: master.command, args: master.args };
  if (!worker.command?.length)
    findings.refuse(`${field}.command`, "is required, since the image's entrypoint is not run; write it here");
  const script = `if [ "$PET_NODE_RANK" = 0 ]; then\n${scriptOf(master, first, true)}\nelse\n${scriptOf(worker, others, false)}\nfi`;
  return { command: ['sh', '-c', script], args: undefined, env: master.env?.filter((each) => !first.includes(each)) };
}

const trainingIn = ({ spec: { containers } }: PodTemplate): Container | undefined =>
  containers.find(({ name }) => name === 'pytorch') ?? containers[0];

/** The Master's template, or the Workers' if that has more GPUs. `path` leads to the Workers' template. */
export function commonTemplate(
  master: PodTemplate,
  worker: PodTemplate,
  path: string[],
  findings: Findings,
): PodTemplate {
  const [own, theirs] = [trainingIn(master), trainingIn(worker)];
  if (!own || !theirs) return master;
  const field = fieldPath([...path, 'spec', 'containers', worker.spec.containers.indexOf(theirs)]);
  const inContainer = differing(own, theirs).filter((key) => !['command', 'args', 'env'].includes(key));
  for (const key of inContainer.filter((each) => DECISIVE.includes(each)))
    findings.refuse(`${field}.${key}`, ONE_TEMPLATE);

  const gpusIn = ({ name, resources }: Container): number =>
    gpusOf({ containers: [{ name, resources: resources as object }] });
  const [chosen, container, whose] =
    gpusIn(theirs) > gpusIn(own) ? [worker, theirs, "Workers'"] : [master, own, "Master's"];
  const rest = ({ spec }: PodTemplate, training: Container): object => ({
    ...spec,
    containers: spec.containers.filter((each) => each !== training),
  });
  const others = [
    ...inContainer.map((key) =>
      key === 'resources' ? `resources (${JSON.stringify(container.resources ?? {})})` : key,
    ),
    ...differing(rest(master, own), rest(worker, theirs)),
    ...differing(master.metadata ?? {}, worker.metadata ?? {}),
  ];
  if (others.length > 0) findings.noteDifference(fieldPath(path), `every pod gets the ${whose} ${others.join(', ')}`);
  const merged = { ...container, name: own.name, ...byRank(own, theirs, field, findings) };
  const containers = chosen.spec.containers.map((each) => (each === container ? merged : each));
  return { ...chosen, spec: { ...chosen.spec, containers } };
}
