import { acquireCluster } from './life-cycle.ts';
import { deploy } from './release.ts';

/** Gives the scenarios a cluster that runs this checkout's code. TUNELET_DEPLOY=false keeps what is installed. */
export default async function setup(): Promise<() => Promise<unknown>> {
  const { cluster, release } = await acquireCluster();
  try {
    if (process.env.TUNELET_DEPLOY !== 'false') await deploy(cluster);
  } catch (error) {
    await release();
    throw error;
  }
  return release;
}
