import type { Json } from '../../operator/api/parameter.ts';
import { fieldPath, isMap, show } from '../../operator/api/rules/findings.ts';
import { readYamlDocuments, YamlError, type YamlReading } from '../../operator/api/yaml-tree.ts';
import { withIndentedContinuations } from './indentation.ts';
import { InputError } from './input-error.ts';
import { readScalar } from './scalars.ts';
import { readText } from './text.ts';
import { WrittenFloat, withPlainNumbers } from './written-floats.ts';

export type Manifest = Record<string, Json>;

/** Higher than a spec's limits, which `validateSpec` applies, because a file may contain other objects. */
const LIMIT = { size: 3 * 1024 * 1024, words: '3 MiB', depth: 100 };

const HINTS: [RegExp, string][] = [
  [/^\s*```/, '; remove the Markdown fence'],
  [/^\s*\/[/*]/, '; JSON has no comments, and those of YAML start with #'],
  [/\u00A0/, '; replace the no-break space in this line with a normal space'],
];

/** The objects in a YAML or JSON file, with the values that kubectl reads. A List gives its items. */
export function readManifests(path: string): { objects: Manifest[]; warnings: string[] } {
  const warnings: string[] = [];
  const warn = (message: string): void => void warnings.push(message);
  const scalar: YamlReading['scalar'] = (node, line, role) => readScalar(node, line, role, warn) as Json;
  const objects = readYamlFile(path, scalar, warn, (document) => objectsIn(document, path, warn));
  return { objects, warnings };
}

/** What `take` finds in each document of a file. An error in the YAML becomes one that shows the line. */
export function readYamlFile<T>(
  path: string,
  scalar: YamlReading['scalar'],
  warn: (message: string) => void,
  take: (document: Json) => T[],
): T[] {
  const text = withIndentedContinuations(readText(path, warn));
  try {
    const documents = readYamlDocuments(text, {
      scalar,
      repeated: (key, line, by) =>
        warn(
          by === 'key'
            ? `line ${line}: the key ${show(key)} is set twice, and the later value wins`
            : `line ${line}: the merge key replaces ${show(key)} above it, as in kubectl; put << first to keep it`,
        ),
      limit: LIMIT,
    });
    return documents.flatMap(take);
  } catch (error) {
    throw error instanceof YamlError ? new InputError(`${path}: ${explain(error, text)}`) : error;
  }
}

/** Adds the line, and a hint where the parser's message does not show the cause. */
function explain({ message, line }: YamlError, text: string): string {
  const source = text.split('\n')[line - 1] ?? '';
  const hint = HINTS.find(([pattern]) => pattern.test(source))?.[1] ?? '';
  return `${message}${hint}${source.trim() && `\n  ${source.trim().slice(0, 100)}`}`;
}

function objectsIn(document: Json, path: string, warn: (message: string) => void): Manifest[] {
  if (document === null) return [];
  if (!isMap(document) || document instanceof WrittenFloat) {
    const found = show(withPlainNumbers(document, warn));
    throw new InputError(`${path}: expected an object with apiVersion and kind, not ${found}`);
  }
  const { kind, items } = document;
  const isList = typeof kind === 'string' && kind.endsWith('List') && Array.isArray(items);
  return isList ? items.flatMap((item) => objectsIn(item, path, warn)) : [withPlainNumbers(document, warn) as Manifest];
}

/** `kubectl apply` drops each null in a map, and keeps those in lists. `onDropped` gets the path of each dropped one. */
export function withoutNulls(value: Json, onDropped: (field: string) => void, path: (string | number)[] = []): Json {
  if (Array.isArray(value)) return value.map((item, index) => withoutNulls(item, onDropped, [...path, index]));
  if (!isMap(value)) return value;
  const members = Object.entries(value).flatMap(([key, member]): [string, Json][] => {
    if (member !== null) return [[key, withoutNulls(member, onDropped, [...path, key])]];
    onDropped(fieldPath([...path, key]));
    return [];
  });
  return Object.fromEntries(members);
}
