import type { PrintedLine } from './metrics/fields.ts';
import { named } from './metrics/names.ts';
import { printedCandidates } from './metrics/printed.ts';
import { type Input, leafInputs, type Script } from './script.ts';

// Reads a script that is not Python as text. It is never imported, since that would run it.

const LITERAL = String.raw`-?(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|"[^"\n]*"|'[^'\n]*'|true|false`;

function literal(text: string | undefined): Pick<Input, 'defaultValue' | 'type'> {
  if (text === undefined) return {};
  if (/^["']/.test(text)) return { defaultValue: text.slice(1, -1) };
  if (/^[tf]/i.test(text)) return { defaultValue: /^t/i.test(text) };
  return { defaultValue: Number(text.replaceAll('_', '')), type: /[.e]/i.test(text) ? 'float' : 'int' };
}

export function readTextScript(path: string, source: string): Script {
  const text = source.replace(/^\s*(#|\/\/|\/?\*).*$/gm, '');
  const language = /\.[cm]?[jt]s$/.test(path) ? 'node' : 'other';
  const shape = language === 'node' ? recogniseNode(text) : { form: 'command' as const, inputs: [] };
  const candidates =
    shape.form === 'command' ? printedCandidates(printedLines(text)) : returnedNames(text).map((name) => named(name));
  const mayBeEndless = /\breport\(/.test(text) && /\bwhile\s*\(\s*(true|1)\s*\)|\bfor\s*\([^;()]*;\s*;/.test(text);
  return { language, ...shape, candidates, mayBeEndless };
}

function recogniseNode(text: string): Pick<Script, 'form' | 'symbol' | 'inputs'> {
  const exported = String.raw`(?:export\s+(default\s+)?|(module\.exports\s*=\s*))`;
  const classes = [...text.matchAll(new RegExp(String.raw`${exported}class\b\s*(\w*)`, 'g'))];
  const functions = [
    ...text.matchAll(
      new RegExp(
        String.raw`${exported}(?:const\s+(\w+)[^=\n]*=\s*)?(?:async\s*)?(?:function\s*(\w*)\s*)?\(\s*(?:config\b|\{)`,
        'g',
      ),
    ),
  ];
  const hasStep = /\bstep\s*\(\s*\)[^;\n]*\{|\bextends\s+\w*Train/.test(text);
  const byName = text.match(/(?:export\s+default|module\.exports\s*=)\s*\w+\s*;?\s*$/m);
  const candidates = hasStep && classes.length > 0 ? classes : functions;
  const match = candidates.find(([, isDefault, isModule]) => isDefault ?? isModule) ?? byName ?? candidates.at(-1);
  if (!match) return { form: 'command', inputs: parseArgsInputs(text) };
  const symbol = match[1] || match[2] ? undefined : match[3] || match[4];
  return { form: hasStep ? 'class' : 'function', symbol, inputs: configInputs(text) };
}

/** `config["a"]["b"]`, `config.a.b ?? 1`, and `{ a = 1 }` taken from the config. */
function configInputs(text: string): Input[] {
  const step = String.raw`\[\s*["'][^"'\n]+["']\s*\]|\??\.\w+\b(?!\()`;
  const access = new RegExp(String.raw`\bconfig((?:${step})*)(?:\s*(?:\?\?|\|\|)\s*(${LITERAL})|(\s*=[^=]))?`, 'g');
  const inputs = [...text.matchAll(access)].flatMap(([, steps = '', defaultValue, assigned]): Input[] => {
    const name = [...steps.matchAll(/["']([^"']+)["']|\.(\w+)/g)].map(([, quoted, plain]) => quoted ?? plain).join('/');
    const isTestedFor = ['"', "'"].some((quote) => text.includes(`${quote}${name}${quote} in `));
    if (name === '' || assigned) return [];
    return [{ name, ...literal(defaultValue), required: defaultValue === undefined && !isTestedFor }];
  });
  for (const [, taken, declared] of text.matchAll(
    /\{([^{}]*)\}\s*=\s*(?:this\.)?config\b(?!\.)|(?:setup|export[^(\n]*)\(\s*\{([^{}]*)\}/g,
  )) {
    for (const [, name = '', defaultValue] of (taken ?? declared ?? '').matchAll(
      new RegExp(String.raw`(?:^|,)\s*(\w+)(?:\s*=\s*(${LITERAL}))?`, 'g'),
    )) {
      inputs.push({ name, ...literal(defaultValue), required: defaultValue === undefined });
    }
  }
  return leafInputs(inputs);
}

/** The options of Node's `parseArgs`, whose values are all strings. */
function parseArgsInputs(text: string): Input[] {
  return [...text.matchAll(/([\w-]+)["']?\s*:\s*\{([^{}]*type:\s*["']string["'][^{}]*)\}/g)].map(
    ([, name = '', body]) => {
      const given = body?.match(/default:\s*["']([^"']*)["']/)?.[1];
      const isNumber = given !== undefined && /\d/.test(given) && Number.isFinite(Number(given));
      return {
        name,
        ...(isNumber ? literal(given) : { defaultValue: given }),
        required: given === undefined,
        flag: `--${name}`,
      };
    },
  );
}

function keysIn(members: string): string[] {
  const keys = members.matchAll(/(?:^|,)\s*(?:["']([^"'\n]+)["']\s*:|([A-Za-z_]\w*)\s*(?=[:,]|$))/g);
  return [...keys].map(([, quoted, plain]) => quoted ?? plain ?? '');
}

function returnedNames(text: string): string[] {
  const results = text.matchAll(/(?:\breturn|\breport\(|\bmetrics\s*=|=>\s*\()\s*\{([^{}]*)/g);
  return [...results].flatMap(([, members = '']) => keysIn(members.replace(/\([^()]*\)/g, '')));
}

/** Each statement that prints, with a number in place of each value. */
function printedLines(text: string): PrintedLine[] {
  const statements = text.matchAll(/(?:\bprint|\becho|\bprintf|console\.log|\.info|\.write)\b((?:\(\s*\n)?.*)/g);
  return [...statements].map(([, statement = '']) => {
    const keys = keysIn(statement.match(/\(\s*\{([^{}]*)/)?.[1] ?? '');
    const value = /\$\{[^}]*\}|\$\([^)]*\)|\$\w+|%[\d.]*[a-z]|(?<=[=:] ?)["'`]\s*[,+]\s*[\w.]+(\([^()]*\))?/g;
    const shown = statement.replace(value, '0.5').replace(/\\[nt]|["'`]/g, ' ');
    return { text: keys.length > 0 ? keys.map((key) => `${key}=0.5`).join(' ') : shown };
  });
}
