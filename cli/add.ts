import type { Command } from 'commander';
import { InputError } from './files/input-error.ts';
import type { KubeOptions } from './kube-options.ts';
import { experimentCommand, withReader } from './readers/open.ts';
import { addTrial } from './steering/add.ts';
import { printDone } from './steering/edit.ts';

export function register(program: Command): void {
  experimentCommand(program, 'add', 'queue one trial with the values that you choose')
    .argument('<values...>', 'NAME=VALUE for each parameter; the search fills in those that you leave out')
    .action((target: string, words: string[], options: KubeOptions) => {
      const texts = words.map(split);
      return withReader(target, options, async (reader) => printDone(await addTrial(reader, texts)));
    });
}

function split(word: string): [name: string, text: string] {
  const at = word.indexOf('=');
  if (at < 1) throw new InputError(`${JSON.stringify(word)} is not NAME=VALUE, such as lr=0.001`);
  return [word.slice(0, at), word.slice(at + 1)];
}
