import { extname } from 'node:path';

// Reads a script as text. It is never imported, since that would run it, and would need its libraries.

export type Literal = string | number | boolean;

/** A value that a script takes from its config or its command line. */
export interface Input {
  name: string;
  defaultValue?: Literal;
  type?: 'float' | 'int' | 'str';
  choices?: Literal[];
  /** Whether the script fails without it. */
  required: boolean;
  /** On a command line, such as `--lr`. A positional argument has none. */
  flag?: string;
}

export interface Script {
  language: 'python' | 'node' | 'other';
  form: 'class' | 'function' | 'command';
  /** The class or function, unless it is the default export. */
  symbol?: string;
  inputs: Input[];
  /** Set for a command whose options and output are a known library's. */
  known?: { arguments: string[]; metric: string };
}

const HUGGING_FACE: Script = {
  language: 'python',
  form: 'command',
  inputs: Object.entries({ learning_rate: 5e-5, per_device_train_batch_size: 8 }).map(([name, defaultValue]) => ({
    name,
    defaultValue,
    flag: `--${name}`,
    required: false,
  })),
  known: { arguments: ['--output_dir={{trial.dir}}', '--eval_strategy=epoch'], metric: 'eval_loss' },
};

const LITERAL = String.raw`-?(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|"[^"\n]*"|'[^'\n]*'|[Tt]rue|[Ff]alse`;

function literal(text: string | undefined): Pick<Input, 'defaultValue' | 'type'> {
  if (text === undefined) return {};
  if (/^["']/.test(text)) return { defaultValue: text.slice(1, -1) };
  if (/^[tf]/i.test(text)) return { defaultValue: /^t/i.test(text) };
  return { defaultValue: Number(text.replaceAll('_', '')), type: /[.e]/i.test(text) ? 'float' : 'int' };
}

export function withoutComments(text: string): string {
  return text.replace(/^\s*(#|\/\/|\/?\*).*$/gm, '');
}

export function recognise(path: string, text: string): Script {
  const extension = extname(path);
  if (extension === '.py') return recognisePython(text);
  if (/^\.[cm]?[jt]s$/.test(extension)) return recogniseNode(text);
  return { language: 'other', form: 'command', inputs: [] };
}

function recognisePython(text: string): Script {
  const blocks = text.split(/^(?=[^\s)])/m);
  const isTrainable = (block: string): boolean =>
    /^\s+def step\(\s*self\s*\)|^class \w+\([\w.]*Trainable\)/m.test(block);
  const className = blocks
    .findLast((block) => block.startsWith('class ') && isTrainable(block))
    ?.match(/^class (\w+)/)?.[1];
  if (className) return { language: 'python', form: 'class', symbol: className, inputs: configInputs(text) };

  if (/\bHfArgumentParser\([^)]*TrainingArguments/.test(text)) return HUGGING_FACE;
  const options = optionInputs(text);
  const functions = blocks.filter((block) => /^def \w+\(\s*config\b[^,)]*,?\s*\)/.test(block));
  const reporting = functions.findLast((block) => /\breport\(/.test(block));
  const chosen = reporting ?? (options.length === 0 ? functions.at(-1) : undefined);
  const symbol = chosen?.match(/^def (\w+)/)?.[1];
  if (symbol) return { language: 'python', form: 'function', symbol, inputs: configInputs(text) };
  return { language: 'python', form: 'command', inputs: options };
}

function recogniseNode(text: string): Script {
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
  if (!match) return { language: 'node', form: 'command', inputs: parseArgsInputs(text) };
  const symbol = match[1] || match[2] ? undefined : match[3] || match[4];
  return { language: 'node', form: hasStep ? 'class' : 'function', symbol, inputs: configInputs(text) };
}

/** `config["a"]["b"]`, `config.get("a", 1)`, `config.a.b ?? 1`, and `{ a = 1 }` taken from the config. */
function configInputs(text: string): Input[] {
  const step = String.raw`\[\s*["'][^"'\n]+["']\s*\]|\??\.\w+\b(?!\()`;
  const getter = String.raw`\.get\(\s*["']([^"'\n]+)["']\s*(?:,\s*(${LITERAL})\s*\))?`;
  const access = new RegExp(
    String.raw`\bconfig((?:${step})*)(?:${getter}|\s*(?:\?\?|\|\|)\s*(${LITERAL})|(\s*=[^=]))?`,
    'g',
  );
  const inputs = [...text.matchAll(access)].flatMap(
    ([, steps = '', key, keyDefault, defaultValue, assigned]): Input[] => {
      const path = [...steps.matchAll(/["']([^"']+)["']|\.(\w+)/g)].map(([, quoted, plain]) => quoted ?? plain);
      const name = [...path, key].filter(Boolean).join('/');
      if (name === '' || assigned) return [];
      return [
        { name, ...literal(keyDefault ?? defaultValue), required: key === undefined && defaultValue === undefined },
      ];
    },
  );
  for (const [, taken, declared] of text.matchAll(
    /\{([^{}]*)\}\s*=\s*(?:this\.)?config\b(?!\.)|(?:setup|export[^(\n]*)\(\s*\{([^{}]*)\}/g,
  )) {
    for (const [, name = '', defaultValue] of (taken ?? declared ?? '').matchAll(
      new RegExp(String.raw`(?:^|,)\s*(\w+)(?:\s*=\s*(${LITERAL}))?`, 'g'),
    )) {
      inputs.push({ name, ...literal(defaultValue), required: defaultValue === undefined });
    }
  }
  // A map that is spread into an optimizer of PyTorch or Keras contains its learning rate.
  for (const [, library = '', key] of text.matchAll(
    /\b(optim|optimizers)\.\w+\([^\n]*\*\*(?:self\.)?config\[["']([^"']+)["']\]/g,
  )) {
    inputs.push({ name: `${key}/${library === 'optim' ? 'lr' : 'learning_rate'}`, required: true });
  }
  const leaves = inputs.filter(({ name }) => !inputs.some((other) => other.name.startsWith(`${name}/`)));
  return [...Map.groupBy(leaves, ({ name }) => name)].map(([name, uses]) => {
    const isTestedFor = ['"', "'"].some((quote) => text.includes(`${quote}${name}${quote} in `));
    return { ...Object.assign({}, ...uses.toReversed()), required: !isTestedFor && uses.every((use) => use.required) };
  });
}

/** argparse's `add_argument` and click's `option`. */
function optionInputs(text: string): Input[] {
  const calls = text.matchAll(/\.(?:add_argument|option)\(((?:"[^"\n]*"|'[^'\n]*'|\([^()]*\)|[^()"'])*)\)/g);
  return [...calls].flatMap(([, call = '']): Input[] => {
    const names = [...(call.match(/^(?:\s*["'][^"']+["']\s*,?)+/)?.[0] ?? '').matchAll(/[\w.-]+/g)].map(
      ([name]) => name,
    );
    const first = names.find((name) => name.startsWith('--')) ?? names[0];
    if (first === undefined || /\b(action|is_flag|nargs)\s*=|\btype\s*=\s*bool/.test(call)) return [];
    const flag = first.startsWith('-') ? first : undefined;
    const given = literal(call.match(new RegExp(String.raw`\bdefault\s*=\s*(${LITERAL})\s*(?:,|$)`))?.[1]);
    const type = (call.match(/\btype\s*=\s*(float|int|str)\b/)?.[1] as Input['type']) ?? given.type;
    const listed = call.match(/(?:choices\s*=|Choice\()\s*[[(]([^\])]*)/)?.[1];
    const choices = listed?.match(new RegExp(LITERAL, 'g'))?.map((choice) => literal(choice).defaultValue ?? '');
    const required = flag === undefined || /\brequired\s*=\s*True/.test(call);
    return [{ name: first.replace(/^-+/, ''), ...given, type, choices, required, flag }];
  });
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
