import type { Scalar } from 'yaml';
import type { Json } from '../../operator/api/parameter.ts';
import { YamlError } from '../../operator/api/yaml-tree.ts';
import { WrittenFloat } from './written-floats.ts';

// kubectl's dialect of YAML 1.1. No schema of the YAML library matches it: `1e-5` and `0o17` are numbers,
// as in 1.2; `no` and `010` mean what they do in 1.1; dates and `1:30` are strings.

const NULL = /^(|~|null|Null|NULL)$/;
const TRUE = /^(y|Y|yes|Yes|YES|on|On|ON|true|True|TRUE)$/;
const FALSE = /^(n|N|no|No|NO|off|Off|OFF|false|False|FALSE)$/;
const NOT_FINITE = /^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$/;
/** How Python's `json` and JavaScript write those numbers. YAML reads them as text. */
const NOT_FINITE_WORD = /^(NaN|-?Infinity)$/;
const INTEGER = /^([-+]?)(0x[0-9a-f]+|0o[0-7]+|0b[01]+|0[0-7]*|[1-9][0-9]*)$/i;
const FLOAT = /^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)(e[-+]?[0-9]+)?$/i;
const TYPED_TAG = /^tag:yaml\.org,2002:(int|float|bool|null)$/;

export function readScalar(
  node: Scalar.Parsed,
  line: number,
  role: 'key' | 'value',
  warn: (text: string) => void,
): Json | WrittenFloat {
  const { source, tag } = node;
  if (tag === 'tag:yaml.org,2002:binary') return Buffer.from(source, 'base64').toString();
  const type = tag?.match(TYPED_TAG)?.[1];
  if (type === undefined && (tag !== undefined || node.type !== 'PLAIN')) return source;
  if (NOT_FINITE.test(source)) {
    if (role === 'key') return source.toLowerCase().replace('+', '');
    return new WrittenFloat(/nan/i.test(source) ? 'nan' : source.startsWith('-') ? '-inf' : 'inf', source, line);
  }
  const value = plainValue(source);
  if (type !== undefined && !fitsTag(value, type)) throw new YamlError(line, `${source} is not a !!${type}`);
  const read = role === 'key' && typeof value === 'number' ? numberKey(source, value) : value;
  const warning = type === undefined ? warningFor(source, read, role) : undefined;
  if (warning) warn(`line ${line}: ${warning}`);
  const isFloat = type === 'float' || (type === undefined && /^[-+]?[\d_]*[.e]/i.test(source));
  return typeof read === 'number' && Number.isSafeInteger(read) && isFloat
    ? new WrittenFloat(read, source, line)
    : read;
}

function fitsTag(value: Json, type: string): boolean {
  if (type === 'int') return Number.isInteger(value);
  return type === 'null' ? value === null : typeof value === (type === 'bool' ? 'boolean' : 'number');
}

function plainValue(source: string): Json {
  if (NULL.test(source)) return null;
  if (TRUE.test(source)) return true;
  if (FALSE.test(source)) return false;
  if (!/^[-+.0-9]/.test(source)) return source;
  const digits = source.startsWith('.') ? source.replace(/(?<=\d)_(?=\d)/g, '') : source.replaceAll('_', '');
  const value = Number(integerOf(digits) ?? (FLOAT.test(digits) ? digits : Number.NaN));
  return Number.isFinite(value) ? value + 0 : source;
}

/** An integer of 64 bits, in any of Go's notations. */
function integerOf(digits: string): bigint | undefined {
  const [, sign, magnitude] = digits.match(INTEGER) ?? [];
  if (magnitude === undefined || magnitude.length > 256) return undefined;
  const value = BigInt(magnitude.replace(/^0(?=\d)/, '0o'));
  if (sign === '-') return value <= 2n ** 63n ? -value : undefined;
  return value < 2n ** (sign === '+' ? 63n : 64n) ? value : undefined;
}

/** kubectl writes a float key as Go's `%g` writes a 32-bit float. */
function numberKey(source: string, value: number): string {
  const integer = integerOf(source.replaceAll('_', ''));
  if (integer !== undefined) return String(integer);
  const single = Math.fround(value);
  if (!Number.isFinite(single)) return single > 0 ? '.inf' : '-.inf';
  let digits = 0;
  while (Math.fround(Number(single.toExponential(digits))) !== single) digits += 1;
  const [mantissa, exponent = ''] = single.toExponential(digits).split('e');
  if (Number(exponent) >= -4 && Number(exponent) < Math.max(digits + 1, 6))
    return String(Number(`${mantissa}e${exponent}`));
  return `${mantissa}e${exponent.replace(/^([-+])(\d)$/, '$10$2')}`;
}

function warningFor(source: string, value: Json, role: 'key' | 'value'): string | undefined {
  const reads = `kubectl reads ${role === 'key' ? 'the key ' : ''}${source} as ${value}, and so does Tunelet`;
  const quote = `${reads}; write "${source}" for the text`;
  if (typeof value === 'boolean') return /^(true|false)$/i.test(source) ? undefined : quote;
  if (source.includes('\u00A0')) return `"${source}" contains a no-break space, which YAML does not treat as a space`;
  if (role === 'key') return value === source || value === null ? undefined : quote;
  if (NOT_FINITE_WORD.test(source)) {
    return `${source} is read as text; write "${source}" for the text, or for the number .inf or .nan in a choice or in spec.configText`;
  }
  if (typeof value !== 'number') return undefined;
  if (/^[-+]?0\d+$/.test(source)) return quote;
  if (/^[-+]?\d+$/.test(source) && !Number.isSafeInteger(value)) {
    return `${source} is too large to keep every digit; put it in quotes, or in spec.configText`;
  }
  return undefined;
}

/** Whether the text, written without quotes, is read as that text and gives no warning. */
export function readsAsText(text: string): boolean {
  return plainValue(text) === text && !NOT_FINITE.test(text) && !NOT_FINITE_WORD.test(text) && text !== '<<';
}
