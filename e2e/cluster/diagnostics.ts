import { attempt } from '../../scripts/process.ts';
import type { Cluster } from './cluster.ts';
import { OPERATOR_NAMESPACE } from './release.ts';

const MAX_LINES = 80;

/** What a person would look at after a failure in `namespace`. */
export async function diagnose(cluster: Cluster, namespace: string): Promise<string> {
  const logs = 'logs --all-containers --prefix --ignore-errors --max-log-requests=50';
  const commands = [
    `-n ${namespace} get experiments,trials,pods -o wide`,
    `-n ${namespace} get experiments -o jsonpath={.items[*].status}`,
    `-n ${namespace} events`,
    `-n ${namespace} ${logs} --tail=20 -l app.kubernetes.io/managed-by=tunelet`,
    `-n ${OPERATOR_NAMESPACE} get pods`,
    `-n ${OPERATOR_NAMESPACE} ${logs} --tail=40 -l app.kubernetes.io/component=operator`,
  ];
  const sections = commands.map(async (command) => {
    const { stdout, stderr } = await attempt(['kubectl', ...command.split(' ')], { env: cluster.env });
    return [`$ kubectl ${command}`, ...(stdout + stderr).trimEnd().split('\n').slice(-MAX_LINES)].join('\n');
  });
  return (await Promise.all(sections)).join('\n\n');
}
