import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { encode } from 'fast-png';
import { expect, it } from 'vitest';
import { pythonEnvironment } from '../../scripts/python-tools.ts';
import { rig } from '../runner/fixtures/rig.ts';
import { EventWriter } from './event-writer.ts';

const READER = `
import json, sys
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
events = EventAccumulator(sys.argv[1], size_guidance={"scalars": 0}).Reload()
print(json.dumps({
    **{tag: [[e.step, e.value] for e in events.Scalars(tag)] for tag in events.Tags()["scalars"]},
    **{tag: [[e.step, e.height, e.width, e.encoded_image_string.hex()] for e in events.Images(tag)]
       for tag in events.Tags()["images"]},
}))`;

it("writes what TensorBoard's own reader opens, over a trial's attempts", { timeout: 600_000 }, async () => {
  const r = rig({ checkpoints: { every: 2 } });
  await r.run({ parameters: { throwAt: 3 } });
  await r.run({ attempt: 1 });
  const dir = join(r.root, 'trials/0/logs');
  const png = encode({ width: 200, height: 3, channels: 1, data: Uint8Array.from({ length: 600 }, (_, n) => n ** 3) });
  const writer = new EventWriter(dir, 'own');
  writer.image('samples', png, 3, 200, 2 ** 33);
  const many = Array.from({ length: 3000 }, (_, step) => [step, step / 4]);
  for (const [step, value] of many) writer.scalar('val/損失', value, step);
  writer.close();

  expect(JSON.parse(execFileSync(pythonEnvironment('science'), ['-c', READER, dir], { encoding: 'utf8' }))).toEqual({
    loss: [1, 2, 3, 4].map((step) => [step, 100 - step]),
    sum: [1, 2, 3, 4].map((step) => [step, step]),
    'val/損失': many,
    samples: [[2 ** 33, 3, 200, Buffer.from(png).toString('hex')]],
  });
});
