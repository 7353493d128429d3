import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { image } from '../cluster/images.ts';
import { resultsOf, test } from './fixtures/kit.ts';

// The checkpoint protocol in an image that holds only awk. `getline` gives -1 while the answer is not there.
const PROGRAM = `
function ready(answer, dir, read) {
  do {
    print "tunelet:ready " (++asked); fflush()
    answer = ENVIRON["TUNELET_CONTROL_DIR"] "/" asked
    do { read = (getline dir < answer); close(answer) } while (read < 0)
    if (read) { print score > (dir "/score"); close(dir "/score") }
  } while (read)
}
BEGIN {
  while ((getline < "/proc/self/status") > 0) if ($1 == "Uid:") uid = $2
  if (from) getline score < (from "/score")
  for (ready(); ; ready()) print "score=" (score += by) " uid=" uid
}`;

describe.concurrent('a command in an image with no shell', () => {
  test.for([0, 4242])('finishes PBT as user %d', async (uid, { s }) => {
    const policy = uid === 0 ? 'baseline' : 'restricted';
    await s.kubectl('label', '--overwrite', 'namespace', s.namespace, `pod-security.kubernetes.io/enforce=${policy}`);
    const securityContext = { runAsUser: uid, runAsNonRoot: uid > 0, allowPrivilegeEscalation: false };
    const container = { securityContext: { ...securityContext, capabilities: { drop: ['ALL'] } } };
    await s.submit('bare', {
      trainable: { command: ['/awk', '-vby={{by}}', '-vfrom={{trial.resumeFrom}}', PROGRAM] },
      objectives: [{ metric: 'score', mode: 'max' }],
      parameters: [{ name: 'by', int: { min: 1, max: 1000 } }],
      search: { seed: 1, initial: [{ by: 1 }, { by: 500 }] },
      scheduler: { pbt: { interval: 2, quantile: 0.5, synchronous: true, mutate: ['by'] } },
      budget: { trials: 2, parallel: 1, iterations: 4 },
      checkpoints: { every: 1, keep: 1 },
      workers: { reuse: 'Pod' },
      template: s.template({ image: await image(s.cluster, 'bare'), container }),
    });
    const experiment = await s.waitFor('bare', 'Complete');
    const [child] = await s.trials('bare');
    const { by } = child.spec.parameters;
    const results = resultsOf(s, experiment, 0).flat();
    expect(results.map(({ metrics }) => metrics)).toEqual(
      [1, 2, 1000 + by, 1000 + 2 * by].map((score) => ({ score, uid })),
    );

    const { checkpoint, value } = experiment.status.best;
    expect(readFileSync(s.volumePath(join(checkpoint, 'score')), 'utf8')).toBe(`${value}\n`);
    const firstAttempt = s.volumePath(join(experiment.status.directory, 'trials/0/attempt-0'));
    await s.until(
      "the sidecar to prune another user's files",
      async () => !existsSync(join(firstAttempt, 'checkpoint-1')),
    );
    expect(readdirSync(firstAttempt)).toContain('output.log');
  });
});
