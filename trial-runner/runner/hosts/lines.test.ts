import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { LineReader } from './lines.ts';

test('lines are the same however the bytes are cut, and only a line over the limit is lost', async () => {
  const line = fc.string({ unit: 'grapheme', minLength: 1, maxLength: 12 }).filter((text) => !/[\r\n]/.test(text));
  const ending = fc.constantFrom('\n', '\r', '\r\n');
  const property = fc.property(fc.array(line), ending, fc.integer({ min: 1, max: 40 }), (lines, end, size) => {
    const bytes = Buffer.from(lines.join(end));
    const reader = new LineReader(24);
    const read = [];
    for (let at = 0; at < bytes.length; at += size) read.push(...reader.push(bytes.subarray(at, at + size)));
    expect([...read, ...reader.flush()]).toEqual(
      lines.map((text) => (Buffer.byteLength(text) > 24 ? undefined : text)),
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});
