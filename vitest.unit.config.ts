import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineConfig } from 'vitest/config';

const FILES = globSync(
  [
    '{reasons,operator,trial-runner,analysis,ui,cli,charts,scripts}/**/*.test.ts',
    'e2e/{simulator,bench,chaos}/**/*.test.ts',
  ],
  { cwd: import.meta.dirname },
);

/** Neither a replaced module nor TensorFlow's choice of a backend can be undone for the next file. */
function needsOwnProcess(file: string): boolean {
  const source = readFileSync(join(import.meta.dirname, file), 'utf8');
  return file.startsWith('trial-runner/tfjs/') || /\bvi\.(mock|doMock)\(/.test(source);
}

const common = { globalSetup: ['scripts/test-environment.ts'], testTimeout: 240_000 };

export default defineConfig({
  test: {
    name: 'unit',
    projects: [
      {
        test: {
          ...common,
          // Loading the sources costs more than most files' tests, so the files take turns in a few processes.
          name: 'shared',
          include: FILES.filter((file) => !needsOwnProcess(file)),
          isolate: false,
          setupFiles: ['scripts/test-clean-up.ts'],
          // Behind Vite's loader every use of an import calls a getter, which slows the numeric code.
          experimental: { viteModuleRunner: false },
        },
      },
      { test: { ...common, name: 'isolated', include: FILES.filter(needsOwnProcess) } },
    ],
  },
});
