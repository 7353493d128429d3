import type { Scalar } from 'yaml';
import type { Json } from '../../operator/api/parameter.ts';
import { isMap } from '../../operator/api/rules/findings.ts';
import { YamlError } from '../../operator/api/yaml-tree.ts';
import { InputError } from '../files/input-error.ts';
import { readYamlFile } from '../files/manifests.ts';
import { readScalar } from '../files/scalars.ts';
import { WrittenFloat } from '../files/written-floats.ts';

/** The sweep in a YAML or JSON file. A whole or infinite float is `{$float}`, since `1.0` and `1` mean different ranges. */
export function readSweep(path: string): { sweep: Json; warnings: string[] } {
  const warnings: string[] = [];
  const warn = (message: string): void => void warnings.push(message);
  const [sweep, ...others] = readYamlFile(
    path,
    (node, line, role) => (role === 'key' ? node.source : readValue(node, line, warn)),
    warn,
    (document) => (document === null ? [] : [document]),
  );
  if (!isMap(sweep) || others.length > 0) {
    throw new InputError(`${path}: must contain one sweep, which is a map with the keys method and parameters`);
  }
  return { sweep: sweep as Json, warnings };
}

/** The client's PyYAML reads YAML 1.1, as kubectl does, except that `y` and `n` are text. */
function readValue(node: Scalar.Parsed, line: number, warn: (message: string) => void): Json {
  const { source, tag } = node;
  if (source.includes('\u00A0')) warn(`line ${line}: "${source}" contains a no-break space, which is kept`);
  if (/^[yn]$/i.test(source)) return source;
  const value = readScalar(node, line, 'value', () => {});
  if (value instanceof WrittenFloat) return { $float: value.value };
  if (typeof value === 'number' && /^[-+]?[\d_]+$/.test(source) && !Number.isSafeInteger(value)) {
    throw new YamlError(line, `${source} is too large to keep every digit; put it in quotes`);
  }
  const isSurprise =
    typeof value === 'boolean' ? !/^(true|false)$/i.test(source) : typeof value === 'number' && /^0\d+$/.test(source);
  if (isSurprise && tag === undefined)
    warn(`line ${line}: ${source} is read as ${value}; write "${source}" for the text`);
  return value;
}
