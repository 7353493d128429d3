/** Gives each distinct string a number, in the order in which they were first added. */
export class Dictionary {
  readonly #words: string[] = [];
  readonly #numbers = new Map<string, number>();

  get size(): number {
    return this.#words.length;
  }

  add(word: string): number {
    if (!this.#numbers.has(word)) this.#numbers.set(word, this.#words.push(word) - 1);
    return this.#numbers.get(word) as number;
  }

  at(number: number): string {
    return this.#words[number] as string;
  }

  numberOf(word: string): number | undefined {
    return this.#numbers.get(word);
  }

  from(number: number): string[] {
    return this.#words.slice(number);
  }
}
