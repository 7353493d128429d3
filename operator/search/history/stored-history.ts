import type { HistoryChange } from '../contract.ts';
import { History, type HistorySettings } from './history.ts';
import { type PackedTrial, PackedTrials } from './packed-trials.ts';

/** Changes in packed form, as they are sent to a thread. */
export interface PackedChanges {
  /** Whether they replace all that was sent before. */
  replace: boolean;
  /** What has been added to the two dictionaries. */
  names: string[];
  choices: string[];
  trials: [trial: number, packed: PackedTrial][];
}

/** Stores trials, and indexes them once the settings are known, and again if those change. */
export class StoredHistory {
  #store = new PackedTrials();
  #indexed?: { settings: string; history: History };

  clear(): void {
    this.#store = new PackedTrials();
    this.#indexed = undefined;
  }

  apply(changes: HistoryChange[]): void {
    for (const { trial, observation } of changes) this.#set(trial, this.#store.pack(observation));
  }

  applyPacked({ replace, names, choices, trials }: PackedChanges): void {
    if (replace) this.clear();
    for (const name of names) this.#store.names.add(name);
    for (const choice of choices) this.#store.choices.add(choice);
    for (const [trial, packed] of trials) this.#set(trial, packed);
  }

  /** Brings the indexes up to date. */
  index({ parameters, objectives, seed, keepsOutside = false }: HistorySettings): History {
    const settings = JSON.stringify([parameters, objectives, seed, keepsOutside]);
    if (this.#indexed?.settings !== settings) {
      this.#indexed = { settings, history: new History(this.#store, { parameters, objectives, seed, keepsOutside }) };
    }
    this.#indexed.history.update();
    return this.#indexed.history;
  }

  #set(trial: number, packed: PackedTrial): void {
    (this.#indexed?.history ?? this.#store).set(trial, packed);
  }
}
