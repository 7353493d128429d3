import { defineConfig } from 'vitest/config';

/** These change the release or stop the API server, so nothing may run beside them. */
const DISRUPTIVE = ['e2e/scenarios/{chaos,chart,control-plane,formats}.test.ts'];

const onCluster = { globalSetup: ['e2e/cluster/global-setup.ts'], testTimeout: 600_000, hookTimeout: 600_000 };

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: 'unit',
          include: [
            '{reasons,operator,trial-runner,cli,charts,scripts}/**/*.test.ts',
            'e2e/{simulator,bench,chaos}/**/*.test.ts',
          ],
          testTimeout: 240_000,
        },
      },
      { test: { name: 'local', include: ['e2e/local/**/*.test.ts'], testTimeout: 480_000, hookTimeout: 600_000 } },
      { test: { ...onCluster, name: 'cluster', include: ['e2e/scenarios/*.test.ts'], exclude: DISRUPTIVE } },
      { test: { ...onCluster, name: 'disruptive', include: DISRUPTIVE, fileParallelism: false } },
    ],
  },
});
