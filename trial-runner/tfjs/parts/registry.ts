import type { Tree } from '../overlay.ts';

/** The parts of one kind that a config can name. A builder gets the keys other than `name`. */
export class Registry<Part, Given extends unknown[] = []> {
  readonly #field: string;
  readonly #builders = new Map<string, (options: never, ...given: Given) => Part>();

  constructor(field: string) {
    this.#field = field;
  }

  add<Options = Tree>(name: string, build: (options: Options, ...given: Given) => Part): this {
    if (this.#builders.has(name)) throw new Error(`${this.#field}: the name "${name}" is taken`);
    this.#builders.set(name, build);
    return this;
  }

  build({ name, ...options }: { name: string } & Tree, ...given: Given): Part {
    const build = this.#builders.get(name);
    if (build === undefined) {
      throw new Error(`${this.#field}: there is no "${name}". Choose from ${[...this.#builders.keys()].join(', ')}.`);
    }
    return build(options as never, ...given);
  }
}
