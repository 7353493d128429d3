import { expect, it } from 'vitest';
import { flatten } from './flatten.ts';

it('accepts any name, and leaves prototypes alone', () => {
  const flat = flatten(JSON.parse('{"__proto__": 1, "a": {"toString": 2, "b": {"$float": "inf"}}, "big": 1e999}'));
  expect(JSON.stringify(flat)).toBe('{"__proto__":1,"a/toString":2,"a/b":{"$float":"inf"},"big":{"$float":"inf"}}');
});

it('refuses a small result that would grow without bound', () => {
  const group = Object.fromEntries(Array.from({ length: 10_000 }, (_, index) => [index, 0]));
  expect(() => flatten({ ['x'.repeat(500_000)]: group })).toThrow('4 MiB');
  expect(() => flatten({ list: JSON.parse('['.repeat(1000) + ']'.repeat(1000)) })).toThrow('32 levels');
});
