import { type Input, typedValue } from '../script.ts';

/** An option's entry in the help of argparse, click, tyro or jsonargparse, perhaps inside a drawn box. */
const ENTRY =
  /^[│ *]{1,8}(?:-\w(?: \S+)?, +)?(--[\w.-]+)(?:, -[\w.-]+)*(?:[ =]{1,24}([A-Z{<[]\S*)(?= {2}|,|$| *│| \[| [A-Z]))?/;
const DEFAULT = /[([,] ?default: ([^\s,;)\]]+)/;
/** As click writes a range: `0<=x<1`, `x>=1` or `x<=5`. */
const BOUNDS = /[[ ](?:([-\d.e]+)(<=?))?x(?:(<=?)([-\d.e]+)|(>=?)([-\d.e]+))[;\]]/;

function boundsIn(text: string): Input['bounds'] {
  const [, low, lowSign, highSign, max, onlySign, min = low] = BOUNDS.exec(text) ?? [];
  return {
    min: min === undefined ? undefined : Number(min),
    max: max === undefined ? undefined : Number(max),
    isMinOpen: (lowSign ?? onlySign)?.length === 1,
    isMaxOpen: highSign === '<',
  };
}

/** The options that `--help` lists. */
export function helpInputs(lines: string[]): Input[] {
  const starts = lines.flatMap((line, index) => (ENTRY.test(line) ? [index] : []));
  return starts.map((start, index) => {
    const [, flag = '', shown] = ENTRY.exec(lines[start] ?? '') ?? [];
    const text = lines
      .slice(start, starts[index + 1])
      .join(' ')
      .replace(/[│\s]+/g, ' ');
    const written = DEFAULT.exec(text)?.[1];
    const defaultValue = written === undefined || /^(None|null)$/.test(written) ? undefined : typedValue(written);
    return {
      name: flag.slice(2),
      flag,
      aliases:
        lines[start]
          ?.replace(/^[│ *]+/, '')
          .split('  ')[0]
          ?.match(/(?<=^|, )--?[A-Za-z][\w.-]*/g) ?? [],
      defaultValue,
      bounds: boundsIn(text),
      type: typeof defaultValue === 'number' && /[.e]/.test(written ?? '') ? 'float' : undefined,
      choices: shown?.startsWith('{')
        ? shown
            .replace(/^\{|\},?$/g, '')
            .split(',')
            .map(typedValue)
        : undefined,
      takes: shown === undefined ? 'nothing' : text.includes(`[${shown} ...]`) ? 'many' : undefined,
      required: /[([]required[),\]]/.test(text),
    };
  });
}
