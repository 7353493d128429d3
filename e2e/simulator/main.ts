import { parseArgs } from 'node:util';
import { campaign } from './campaign.ts';
import { PLANS } from './plans.ts';

// node e2e/simulator/main.ts [--scheduler NAME] [--seed FIRST] [--count N]

const { values } = parseArgs({
  options: {
    scheduler: { type: 'string' },
    seed: { type: 'string', default: '0' },
    count: { type: 'string', default: '2000' },
  },
});
const names = Object.keys(PLANS).filter((name) => (values.scheduler ?? name) === name);
if (names.length === 0) throw new Error(`--scheduler must be one of: ${Object.keys(PLANS).join(', ')}`);

for (const name of names) {
  const failures = campaign(name, Number(values.seed), Number(values.count));
  console.log(`${name}: ${values.count} fault schedules, ${failures.length} violated an invariant`);
  for (const failure of failures.slice(0, 5)) console.log(`  ${failure}`);
  if (failures.length > 0) process.exitCode = 1;
}
