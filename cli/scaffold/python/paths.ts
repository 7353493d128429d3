import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { outputPath } from '../command.ts';
import { type Input, keyOf, type Paths, type Request } from '../script.ts';
import { argumentOf, type Call, type Expression, nameOf, type Place, type Placed, partsOf, textOf } from './facts.ts';
import { usesLightning } from './lightning.ts';
import type { Source } from './source.ts';

// Where a script writes, and what it reads from the folder that it starts in.

const WRITES =
  /^(save|savez|savetxt|savefig|save_(model|weights|pretrained|file)|dump|to_csv|write_(text|bytes)|SummaryWriter|create_file_writer|ModelCheckpoint|TensorBoard|(CSV|TensorBoard)Logger|\w*TrainingArguments)$/;
const READS = /^(load|load_(model|weights|file)|from_pretrained|read_\w+|listdir)$/;
const PATH_KEYWORDS = ['log_dir', 'save_dir', 'dirpath', 'filepath', 'output_dir', 'f'];

const isRelative = (path: string): boolean => /^(?![~/$])[^\0\n]*$/.test(path) && /\w/.test(path);

/** The argument of a call that names what it writes. */
function writtenBy(source: Source, call: Placed<Call>): Expression | undefined {
  const { name, args, keywords, owner, place } = call;
  if (name === 'open')
    return /^[wax]/.test(source.text(argumentOf(call, 'mode', 1), place) ?? '') ? args[0] : undefined;
  if (name === 'Trainer') return keywords.default_root_dir;
  if (!WRITES.test(name)) return undefined;
  if (name.startsWith('write_')) return owner;
  const isSecond = /^(torch|joblib|th)\.(save|dump)$|^save_file$/.test(nameOf(call));
  return (
    PATH_KEYWORDS.map((key) => keywords[key]).find(Boolean) ??
    (name === 'dump' && !isSecond ? undefined : args[Number(isSecond)])
  );
}

/** What a path starts with: one of the script's options, or a fixed text. */
function startOf(source: Source, given: Expression | undefined, at: Place): Input | string | undefined {
  if (!given) return undefined;
  const direct = source.inputOf(given);
  const { expression: it, place } = source.resolve(given, at);
  const input = direct ?? source.inputOf(it);
  if (input) return input;
  if (it.kind === 'value') return typeof it.value === 'string' ? it.value : undefined;
  if (it.kind === 'operation') return startOf(source, it.operands[it.operator === 'IfExp' ? 1 : 0], place);
  if (it.kind === 'text')
    return startOf(
      source,
      it.parts.find((part) => part.kind !== 'value' || part.value),
      place,
    );
  return it.kind === 'call' && /^(join|Path|str)$/.test(it.name) ? startOf(source, it.args[0], place) : undefined;
}

/** Marks the options that name where the script writes, and lists the relative paths that no option changes. */
export function readPaths(
  source: Source,
  inputs: Input[],
  { launch, args }: Request,
): { inputs: Input[]; paths: Paths } {
  const calls = source.facts.calls.filter((call) => !source.isSkipped(call.place));
  const written = calls.flatMap((call) => {
    const path = writtenBy(source, call);
    const start = startOf(source, path, call.place);
    return start
      ? [
          {
            start,
            isFile: /^(open|save|dump)$/.test(call.name) && path?.kind === 'name' && source.inputOf(path) === start,
          },
        ]
      : [];
  });
  const read = calls.filter(({ name }) => READS.test(name)).map((call) => startOf(source, call.args[0], call.place));
  // Without `exist_ok`, or a test before it, this fails for the trial's folder, which exists.
  const created = source
    .calls(/^(makedirs|mkdir)$/)
    .filter(
      ({ keywords, place }) =>
        !keywords.exist_ok && !place.conditions.some(({ test }) => partsOf(test).some((it) => it.kind === 'call')),
    )
    .map(({ args: [path], owner }) => source.inputOf(path ?? owner));
  const isPathOption = (input: Input): boolean =>
    /out|save|log|ckpt|checkpoint|dir|path|file|folder|result/.test(keyOf(input.name)) &&
    !/data|cache|name$/.test(keyOf(input.name));
  const marked = inputs.map((input): Input => {
    const write = written.find(({ start }) => start === input);
    if (created.includes(input) && isPathOption(input)) return { ...input, output: 'newFolder' };
    if (write && isPathOption(input)) return { ...input, output: write.isFile ? 'file' : 'folder' };
    return read.includes(input) && !/out|save/.test(keyOf(input.name)) ? { ...input, isRead: true } : input;
  });

  const writes = written.flatMap(({ start }) =>
    typeof start === 'string' ? start : isPathOption(start) ? [] : String(start.defaultValue ?? start.name),
  );
  const [trainer] = usesLightning(source) ? source.calls(/^Trainer$/) : [];
  if (trainer && !trainer.keywords.default_root_dir && !trainer.keywords.logger) writes.push('lightning_logs/');
  if (source.calls(/^SummaryWriter$/).some((call) => !writtenBy(source, call))) writes.push('runs/');

  const outputs = [...writes, ...marked.filter(outputPath).map(({ defaultValue }) => String(defaultValue))];
  const isInput = (path: string): boolean => isRelative(path) && !outputs.some((it) => resolve(it) === resolve(path));
  const exists = (path: string): boolean => existsSync(resolve(launch, path));
  // Data that is not there yet will be downloaded, and only once if all trials look in one place.
  const withPaths = marked.map((input) => {
    const [key, path] = [keyOf(input.name), input.defaultValue];
    if (typeof path !== 'string' || !isInput(path) || input.choices || input.takes) return input;
    const isPath =
      /^data(dir|path|root|folder)$/.test(key) ||
      (exists(path) && (/[./]/.test(path) || /data|dir|path|file|root/.test(key)));
    return isPath ? { ...input, isRelativePath: true } : input;
  });
  const inOptions = withPaths.filter((input) => input.isRelativePath).map(({ defaultValue }) => defaultValue);
  const besideCode = calls
    .map(partsOf)
    .filter((parts) => parts.some((part) => nameOf(part) === '__file__'))
    .flatMap((parts) => parts.map(textOf));
  const downloads = calls.flatMap(
    (call) => (call.keywords.download && source.text(argumentOf(call, 'root', 0), call.place)) || [],
  );
  const values = [
    ...args.map((word) => word.replace(/^[^=]*=/, '')),
    ...inputs.map((it) => String(it.defaultValue ?? '')),
  ];
  const present = [...source.facts.texts, ...values].filter(
    (text) => isInput(text) && !besideCode.includes(text) && exists(text),
  );
  const reads = [...downloads.filter(isInput), ...present].filter((path) => !inOptions.includes(path));
  return { inputs: withPaths, paths: { reads: [...new Set(reads)], writes: [...new Set(writes)] } };
}
