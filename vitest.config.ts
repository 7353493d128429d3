import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** These change the release or stop the API server, so nothing may run beside them. */
const DISRUPTIVE = ['e2e/scenarios/{chaos,chart,control-plane,formats,nodes}.test.ts'];

/**
 * In `npm test`, the last local files run beside the cluster's scenarios, and then get a tenth of a core. These need
 * too much of it, so they start first.
 */
const HEAVY =
  /local\/(ui|package|ray-conformance|frameworks|exec-.*|init-scripts|python-(examples|shapes|package)|start|full-disk|framework-callbacks|several-pods)\.test/;

class HeavyFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number => (HEAVY.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

const onCluster = { globalSetup: ['e2e/cluster/global-setup.ts'], testTimeout: 600_000, hookTimeout: 600_000 };

const local = { globalSetup: ['scripts/test-environment.ts'], testTimeout: 900_000, hookTimeout: 600_000 };

export default defineConfig({
  test: {
    sequence: { sequencer: HeavyFirst },
    projects: [
      'vitest.unit.config.ts',
      { test: { ...local, name: 'local', include: ['e2e/local/**/*.test.ts'] } },
      { test: { ...onCluster, name: 'cluster', include: ['e2e/scenarios/*.test.ts'], exclude: DISRUPTIVE } },
      { test: { ...onCluster, name: 'upgrade', include: ['e2e/upgrade/*.test.ts'] } },
      { test: { ...onCluster, name: 'disruptive', include: DISRUPTIVE, fileParallelism: false } },
    ],
  },
});
