import { appendFileSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Journal } from './journal.ts';

function journals() {
  const folder = mkdtempSync(join(tmpdir(), 'tunelet-test-'));
  const path = join(folder, 'trials.jsonl');
  const open = () => {
    const journal = new Journal(path);
    onTestFinished(() => journal.close());
    return journal;
  };
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const writer = open();
  writer.startWriting();
  return { path, writer, open };
}

const entry = (number, iteration, note = 'größer als 中') => ({
  spec: { experiment: 'e', number, attempt: 0, parameters: { note } },
  status: { phase: 'Running', attempt: 0, iteration },
});

test('the last line for a trial counts, whatever its length and characters', () => {
  const { writer, open } = journals();
  const long = entry(1, 1, 'é'.repeat(400_000));
  for (const written of [entry(3, 1), long, entry(3, 2), entry(0, 1)]) writer.append(written);
  const reader = open();
  expect(reader.readNewLines()).toEqual([0, 1, 3]);
  for (const journal of [writer, reader]) {
    expect([...journal.entries()]).toEqual([entry(0, 1), long, entry(3, 2)]);
    expect([journal.trialCount, journal.get(2)]).toEqual([3, undefined]);
  }
});

test('a reader gets only the new lines, and follows the file through compactions', () => {
  const { path, writer, open } = journals();
  const reader = open();
  writer.append(entry(0, 1));
  expect([reader.readNewLines(), reader.readNewLines()]).toEqual([[0], []]);
  writer.append(entry(1, 0));
  expect(reader.readNewLines()).toEqual([1]);

  for (let iteration = 1; iteration <= 5000; iteration++) writer.append(entry(1, iteration));
  expect(readFileSync(path, 'utf8').split('\n').length).toBeLessThan(2100);
  expect(reader.get(1)).toEqual(entry(1, 0));
  expect(reader.readNewLines()).toContain(1);
  for (const journal of [writer, reader]) expect([...journal.entries()]).toEqual([entry(0, 1), entry(1, 5000)]);
});

test('a last line that was cut short is ignored by readers, and dropped by the next writer', () => {
  const { path, writer, open } = journals();
  writer.append(entry(0, 1));
  appendFileSync(path, '{"spec":{"exper');
  const [reader, next] = [open(), open()];
  expect([reader.readNewLines(), next.readNewLines()]).toEqual([[0], [0]]);
  next.startWriting();
  next.append(entry(1, 1));
  expect([reader.readNewLines(), reader.get(1)]).toEqual([[1], entry(1, 1)]);
});

test('a damaged line is refused with its number, also when a later line replaces it', () => {
  const { path, writer, open } = journals();
  writer.append(entry(0, 1));
  appendFileSync(path, `${JSON.stringify(entry(0, 'two'))}\n${JSON.stringify(entry(0, 3))}\n`);
  expect(() => open().readNewLines()).toThrow('trials.jsonl, line 2, is damaged');
});
