import { isDeepStrictEqual } from 'node:util';
import { fieldPath } from '../../../operator/api/rules/findings.ts';
import type { Findings } from '../../conversion/findings.ts';
import type { Container, PodTemplate } from '../schema.ts';

// A PyTorchJob has a template for its Master and one for its Workers. Here all pods of a trial have the same.

/** Where these differ, the Workers would train something else. */
const DECISIVE = ['image', 'env', 'envFrom', 'workingDir', 'volumeMounts'];

const wordsOf = ({ command = [], args = [] }: Container): string[] => [...command, ...args];
const differing = (a: object, b: object): string[] =>
  Object.keys({ ...a, ...b }).filter((key) => !isDeepStrictEqual(Reflect.get(a, key), Reflect.get(b, key)));

/** Within double quotes, a variable of the pod is still expanded. */
const quoted = (word: string): string => `"${word.replace(/["`\\]|\$(?!\{trialParameters\.|\(\w+\))/g, '\\$&')}"`;

/** Katib gives the Master's words to a shell as they are, and runs the Workers' as a list. */
function byRank(master: Container, worker: Container): Container {
  const words = wordsOf(master);
  const isScript = ['sh', 'bash'].includes(words[0] ?? '') && words[1] === '-c';
  const first = isScript ? `${words[0]} -c ${quoted(words.slice(2).join(' '))}` : words.join(' ');
  const script = `if [ "$PET_NODE_RANK" = 0 ]; then\n${first}\nelse\n${wordsOf(worker).map(quoted).join(' ')}\nfi`;
  return { ...master, command: ['sh', '-c', script], args: undefined };
}

/** The Master's template, with the Workers' command for their ranks. `path` leads to the Workers' template. */
export function commonTemplate(
  master: PodTemplate,
  worker: PodTemplate,
  path: string[],
  findings: Findings,
): PodTemplate {
  const isTraining = ({ name }: Container): boolean => name === 'pytorch';
  const [own, theirs] = [master, worker].map(({ spec }) => spec.containers.find(isTraining) ?? spec.containers[0]);
  if (!own || !theirs) return master;
  const field = fieldPath([...path, 'spec', 'containers', worker.spec.containers.indexOf(theirs)]);
  const inContainer = differing(own, theirs).filter((key) => key !== 'command' && key !== 'args');
  for (const key of inContainer.filter((each) => DECISIVE.includes(each)))
    findings.refuse(`${field}.${key}`, "differs from the Master's, but all pods of a trial have one template");

  const withoutIt = ({ spec }: PodTemplate, container: Container): object => ({
    ...spec,
    containers: spec.containers.filter((each) => each !== container),
  });
  const others = [
    ...inContainer,
    ...differing(withoutIt(master, own), withoutIt(worker, theirs)),
    ...differing(master.metadata ?? {}, worker.metadata ?? {}),
  ];
  if (others.length > 0) findings.noteDifference(fieldPath(path), `every pod gets the Master's ${others.join(', ')}`);
  if (!own.command?.length || isDeepStrictEqual(wordsOf(own), wordsOf(theirs))) return master;
  if (!theirs.command?.length)
    findings.refuse(`${field}.command`, "is required, since the image's entrypoint is not run; write it here");
  const containers = master.spec.containers.map((each) => (each === own ? byRank(own, theirs) : each));
  return { ...master, spec: { ...master.spec, containers } };
}
