import { readFile } from 'node:fs/promises';
import { VOLUME_PATH } from '../../../trial-runner/protocol/layout.ts';
import type { Scenario } from '../../cluster/scenario.ts';
import { median } from './figures.ts';

/** Seconds from when the API server has the Experiment until the command runs in the last of its trial's pods. */
async function secondsToStart(s: Scenario, name: string, podsPerTrial: number): Promise<number> {
  const log = `${VOLUME_PATH}/${name}.started`;
  await s.submit(name, { trainable: { command: ['sh', '-c', `date +%s.%N >> ${log}`] }, workers: { podsPerTrial } });
  const began = Date.now() / 1000;
  await s.waitFor(name, 'Complete');
  await s.until('its pods to go', async () => (await s.pods(name)).length === 0);
  const times = (await readFile(s.volumePath(log), 'utf8')).trim().split('\n').map(Number);
  if (times.length !== podsPerTrial) throw new Error(`${name} started ${times.length} commands, not ${podsPerTrial}`);
  return Math.max(...times) - began;
}

/** The two sizes alternate. The command does nothing, so that no import hides a difference. */
export async function podStart(s: Scenario, count: number): Promise<Record<string, number>> {
  const seconds: [number[], number[]] = [[], []];
  for (let index = 0; index < count; index++) {
    for (const [size, own] of seconds.entries()) own.push(await secondsToStart(s, `start-${index}-${size}`, size + 1));
  }
  const [one, two] = [median(seconds[0]), median(seconds[1])];
  return { one, two, ratio: two / one };
}
