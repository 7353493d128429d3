// A long-running test cluster for contributors. While it runs, the scenarios use it and start none of their own.
import { spawnSync } from 'node:child_process';
import { Command, Option } from 'commander';
import { reportFailure, say } from '../../scripts/process.ts';
import { acquireCluster, NODES, runningCluster, stopCluster } from './life-cycle.ts';
import { deploy } from './release.ts';

const program = new Command('npm run cluster --').enablePositionalOptions();

program
  .command('up')
  .description('start a cluster with Prometheus and Tunelet, and leave it running')
  .option('--bare', 'do not install Tunelet')
  .addOption(new Option('--nodes <count>', 'how many nodes').choices([...'123456789']).default(String(NODES)))
  .action(async ({ bare, nodes }) => {
    const { cluster } = await acquireCluster(Number(nodes));
    if (!bare) await deploy(cluster);
    say(`The cluster is up: export KUBECONFIG=${cluster.kubeconfig}`);
  });

program
  .command('refresh')
  .description('build the images from the checkout, and upgrade the chart')
  .action(async () => deploy(await runningCluster()));

program
  .command('exec')
  .description('run a command with KUBECONFIG set, and with kubectl and helm on PATH')
  .option('--node', "run it on the first node, where pods' addresses are reachable")
  .argument('<command...>')
  .passThroughOptions()
  .action(async (command: string[], { node }) => {
    const cluster = await runningCluster();
    const [file = '', ...args] = node ? cluster.controlPlane.command(command) : command;
    const { status, error } = spawnSync(file, args, { stdio: 'inherit', env: { ...process.env, ...cluster.env } });
    if (error) throw error;
    process.exitCode = status ?? 1;
  });

program
  .command('down')
  .description('stop the cluster, and delete its volumes')
  .action(async () => {
    say((await stopCluster()) ? 'The cluster is down' : 'No cluster was running');
  });

await program.parseAsync().catch(reportFailure);
