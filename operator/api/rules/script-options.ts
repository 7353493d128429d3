// What a script's text shows about how it reads an option. It only decides whether a warning is given.

export interface Declaration {
  isArgparse: boolean;
  /** The name after `type=`. */
  type?: string;
  /** What follows `nargs=`, without quotes. */
  nargs?: string;
  takesNoValue: boolean;
  /** A switch that only turns on what is on already. */
  isOnByDefault: boolean;
  /** The option that turns a switch off. */
  offSwitch?: string;
  /** Each use of the option adds to a list. */
  repeats: boolean;
}

const CALL = /\b(add_argument|option)\(/g;
const MAX_CALL_LENGTH = 1000;

/** The options that a script declares through argparse or click, by each of their spellings. */
export function declaredOptions(code: string): Map<string, Declaration> {
  const options = new Map<string, Declaration>();
  for (const { 0: start, 1: name, index } of code.matchAll(CALL)) {
    const [call = ''] = code.slice(index + start.length, index + MAX_CALL_LENGTH).split(/\)[ \t]*(?:#.*)?\n|\n\n/);
    const [own = ''] = call.split(CALL);
    const spellings = /^(?:\s*["'][^"']*["']\s*,?)*/.exec(own)?.[0] ?? '';
    const declaration = {
      isArgparse: name === 'add_argument',
      type: /\btype\s*=\s*([\w.]+)/.exec(own)?.[1],
      nargs: /\bnargs\s*=\s*["']?([\w.+*?]+)/.exec(own)?.[1],
      takesNoValue: /["']store_(true|false|const)["']|BooleanOptionalAction|is_flag\s*=\s*True|\/--/.test(own),
      repeats: /action\s*=\s*["'](append|extend)["']|multiple\s*=\s*True/.test(own),
    };
    const isOn = /\bdefault\s*=\s*True\b/.test(own);
    const negation = /\/ ?(--[\w.-]+)/.exec(spellings)?.[1];
    for (const [option] of spellings.matchAll(/--?\w[\w.-]*/g)) {
      const off = own.includes('BooleanOptionalAction')
        ? /--[\w.-]+/.exec(spellings)?.[0].replace('--', '--no-')
        : negation;
      const turnsOn = off === undefined ? /["']store_true["']/.test(own) : off !== option;
      options.set(option, { ...declaration, isOnByDefault: isOn && turnsOn, offSwitch: off });
    }
  }
  return options;
}

/** The script parses values as JSON, YAML or Python, or looks for the word null itself. */
export const parsesValues = (code: string): boolean =>
  /json\.loads|JSON\.parse|literal_eval|[^.\w]eval\(|yaml\.(safe_)?load|from_(cli|dotlist)|fromJSON|\bjq\b|\bFire\(|["']null["']|= *null\b/.test(
    code,
  );

/** jsonargparse reads `false`, `null` and JSON for any option. */
export const usesJsonargparse = (code: string): boolean => /jsonargparse|LightningCLI/.test(code);

export const usesHydra = (code: string): boolean =>
  /\bhydra\.main\b|\bfrom hydra import\b.{0,80}\b(main|compose)\b/.test(code);
