import { makesWholeNumbersFloats } from '../../operator/api/float-parameters.ts';
import type { Json } from '../../operator/api/parameter.ts';
import { fieldPath, isMap } from '../../operator/api/rules/findings.ts';
import { fileText } from '../../operator/api/typed-float.ts';
import { YamlError } from '../../operator/api/yaml-tree.ts';

/** A float that kubectl cannot send as one: a whole one such as `4.0`, or `.inf`. It stands in the tree while it is read. */
export class WrittenFloat {
  readonly value: number | 'inf' | '-inf' | 'nan';
  readonly source: string;
  readonly line: number;

  constructor(value: WrittenFloat['value'], source: string, line: number) {
    this.value = value;
    this.source = source;
    this.line = line;
  }
}

type Path = (string | number)[];

const TAKES_TYPED_FLOATS = /^spec\.(search\.initial|parameters\[\d+\]\.(choice|default|when\.in))([.[]|$)/;
/** Settings of scikit-learn and Lightning for which an int is a count, and a float is a share. */
const COUNT_OR_SHARE =
  /(^|[/._])(max_(features|samples)|min_samples_(split|leaf)|n_components|(min|max)_df|(train|test)_size|(limit_[a-z]+|overfit)_batches|val_check_interval)$/;

function replaced(value: unknown, by: (float: WrittenFloat, path: Path) => Json, path: Path = []): Json {
  if (value instanceof WrittenFloat) return by(value, path);
  if (Array.isArray(value)) return value.map((item, index) => replaced(item, by, [...path, index]));
  if (!isMap(value)) return value as Json;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, replaced(item, by, [...path, key])]));
}

const typed = ({ value }: WrittenFloat, path: Path): Json => (path.at(-1) === '$float' ? value : { $float: value });

/**
 * The object as a cluster gets it. kubectl sends `4.0` as `4`, so that is what it is here too. It refuses `.inf`, so
 * nothing can disagree with taking that as the typed float that was meant.
 */
export function withPlainNumbers(object: unknown, warn: (text: string) => void): Json {
  const plain = replaced(object, (float, path) => {
    const { value, source, line } = float;
    if (typeof value === 'number') return value;
    if (!TAKES_TYPED_FLOATS.test(fieldPath(path))) {
      throw new YamlError(line, `JSON cannot represent ${source}, so kubectl refuses it; use spec.configText`);
    }
    const portable = fileText(typed(float, path)).replaceAll('"', '');
    warn(`line ${line}: ${source} works with tunelet run and submit; for kubectl apply, write ${portable}`);
    return typed(float, path);
  });
  const { trainable, parameters } = isMap(object) && isMap(object.spec) ? object.spec : {};
  // JavaScript has only one type of number.
  if (!isMap(trainable) || 'node' in trainable || !Array.isArray(parameters)) return plain;
  for (const [index, parameter] of parameters.entries()) {
    if (!isMap(parameter) || typeof parameter.name !== 'string' || !Array.isArray(parameter.choice)) continue;
    const problem = lostType(parameter.name, parameter.choice);
    if (problem) warn(`spec.parameters[${index}].choice: ${problem}`);
  }
  return plain;
}

/** Says which choice will not arrive with the type that it was written with, and what to write instead. */
function lostType(name: string, written: unknown[]): string | undefined {
  const lost: { float: WrittenFloat; isNested: boolean }[] = [];
  const sent = replaced(written, (float, path) => {
    if (typeof float.value !== 'number') return typed(float, path);
    if (path.at(-1) !== '$float') lost.push({ float, isNested: path.length > 1 });
    return float.value;
  }) as Json[];
  const allFloats = makesWholeNumbersFloats(sent);
  const floats = new Set(written.map((value) => value instanceof WrittenFloat && value.value));
  const float = lost.find(({ isNested }) => isNested || !allFloats)?.float;
  // In a list such as [0, 0.1, 0.5], nobody means the 0 as an int.
  const isMeantAsInt = (value: unknown): boolean =>
    Number.isInteger(value) && (floats.has(value as number) || (value !== 0 && COUNT_OR_SHARE.test(name)));
  const int = allFloats ? written.find(isMeantAsInt) : undefined;
  if (!float && int === undefined) return undefined;

  const exact = (replaced(written, typed) as Json[]).map((value) =>
    typeof value === 'number' && !Number.isInteger(value) ? { $float: value } : value,
  );
  const problem = float
    ? `${float.source} arrives as the int ${float.value}, since kubectl and JSON drop the ".0"`
    : `${int} arrives as the float ${int}.0, since the list has a fraction`;
  return `${problem}; to keep each type, write choice: ${fileText(exact)}`;
}
