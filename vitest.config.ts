import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: 'unit',
          include: [
            '{operator,trial-runner,cli,charts,scripts}/**/*.test.ts',
            'e2e/{simulator,bench,chaos}/**/*.test.ts',
          ],
          testTimeout: 120_000,
        },
      },
      { test: { name: 'local', include: ['e2e/local/**/*.test.ts'], testTimeout: 240_000, hookTimeout: 600_000 } },
      {
        test: {
          name: 'cluster',
          include: ['e2e/scenarios/**/*.test.ts'],
          globalSetup: ['e2e/cluster/global-setup.ts'],
          fileParallelism: false,
          testTimeout: 400_000,
          hookTimeout: 600_000,
        },
      },
    ],
  },
});
