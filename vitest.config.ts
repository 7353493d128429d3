import { defineConfig } from 'vitest/config';

/** These change the release or stop the API server, so nothing may run beside them. */
const DISRUPTIVE = ['e2e/scenarios/{chaos,chart,control-plane,formats,nodes}.test.ts'];

const onCluster = { globalSetup: ['e2e/cluster/global-setup.ts'], testTimeout: 600_000, hookTimeout: 600_000 };

const local = { globalSetup: ['scripts/test-environment.ts'], testTimeout: 480_000, hookTimeout: 600_000 };

export default defineConfig({
  test: {
    projects: [
      'vitest.unit.config.ts',
      { test: { ...local, name: 'local', include: ['e2e/local/**/*.test.ts'] } },
      { test: { ...onCluster, name: 'cluster', include: ['e2e/scenarios/*.test.ts'], exclude: DISRUPTIVE } },
      { test: { ...onCluster, name: 'upgrade', include: ['e2e/upgrade/*.test.ts'] } },
      { test: { ...onCluster, name: 'disruptive', include: DISRUPTIVE, fileParallelism: false } },
    ],
  },
});
