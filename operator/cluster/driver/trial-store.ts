import type { Metadata } from '../../api/metadata.ts';
import { API_VERSION, trialName } from '../../api/names.ts';
import type { Trial } from '../../api/trial.ts';
import type { Command } from '../../engine/contract.ts';
import { type ExperimentContext, StaleState } from '../context.ts';
import { hasCode } from '../kube/api-error.ts';
import { pathOf } from '../kube/paths.ts';
import { isNewer } from '../kube/watch.ts';
import { belongsTo, childMetadata, childSelector } from '../ownership.ts';
import { FOLDER_ANNOTATION } from '../record/folder.ts';
import { fingerprint } from './fingerprint.ts';
import { isRefused } from './trial-reads.ts';
import { NameTaken } from './write-retrier.ts';

type Save = Extract<Command, { type: 'saveTrial' }>;

/** All that is kept of a stored Trial: its resourceVersion, and hashes of its spec and status. */
interface Stored {
  version: string;
  spec: number;
  status: number;
}

const storedOf = (trial: Trial): Stored => ({
  version: trial.metadata.resourceVersion ?? '',
  spec: fingerprint(trial.spec),
  status: fingerprint(trial.status),
});

/** Writes an experiment's Trials, each with the resourceVersion that the previous write returned. */
export class TrialStore {
  readonly #context: ExperimentContext;
  readonly #stored = new Map<number, Stored>();
  readonly #deleted = new Set<number>();
  readonly #creating = new Set<number>();
  readonly #folder?: string;

  /** Each new Trial is annotated with `folder`. */
  constructor(context: ExperimentContext, folder?: string) {
    this.#context = context;
    this.#folder = folder;
  }

  /** Undefined unless the Trial exists. */
  versionOf(trial: number): string | undefined {
    return this.#stored.get(trial)?.version;
  }

  isDeleted(trial: number): boolean {
    return this.#deleted.has(trial);
  }

  knows(trial: number): boolean {
    return this.#stored.has(trial) || this.#creating.has(trial);
  }

  /** Takes a Trial as the API server has it. */
  remember(trial: Trial): Stored {
    const stored = storedOf(trial);
    this.#stored.set(trial.spec.number, stored);
    this.#creating.delete(trial.spec.number);
    return stored;
  }

  /** May be repeated after any failure, also when it is unknown whether the write was stored. */
  async save(save: Save): Promise<void> {
    while (!this.#deleted.has(save.trial)) {
      const stored = this.#stored.get(save.trial);
      try {
        await this.#write(save, stored);
        return;
      } catch (error) {
        if (!hasCode(error, 409) && !(hasCode(error, 404) && this.#stored.has(save.trial))) throw error;
        await this.#resolveConflict(save);
      }
    }
  }

  /** The watch saw that Trial deleted. */
  onDeleted({ name }: Metadata): void {
    const number = Number(/-(\d+)$/.exec(name)?.[1]);
    if (name === trialName(this.#context.owner.name, number)) this.#forget(number);
  }

  /** Finds the deletions that the watch may have missed. */
  async verify(): Promise<void> {
    const { api, owner } = this.#context;
    const present = new Set<string>();
    let version = '';
    const options = { query: { labelSelector: childSelector(owner) }, metadataOnly: true };
    for await (const page of api.pages<{ metadata: Metadata }>(pathOf('trials', owner.namespace), options)) {
      version ||= page.metadata.resourceVersion;
      for (const { metadata } of page.items) present.add(metadata.name);
    }
    for (const [number, stored] of this.#stored) {
      if (!present.has(trialName(owner.name, number)) && !isNewer(stored.version, version)) this.#forget(number);
    }
  }

  async #write({ name, spec, status }: Save, known: Stored | undefined): Promise<void> {
    const { api, owner } = this.#context;
    const path = pathOf('trials', owner.namespace, name);
    const body = { apiVersion: API_VERSION, kind: 'Trial', spec };
    let stored = known;
    if (!stored) {
      this.#creating.add(spec.number);
      const annotations = this.#folder && { [FOLDER_ANNOTATION]: this.#folder };
      const metadata = { ...childMetadata(owner, name), annotations };
      stored = this.remember(await api.create(pathOf('trials', owner.namespace), { ...body, metadata }));
    } else if (stored.spec !== fingerprint(spec)) {
      // A merge patch would delete a parameter whose value is null.
      stored = this.remember(
        await api.patch(path, [
          { op: 'replace', path: '/metadata/resourceVersion', value: stored.version },
          { op: 'replace', path: '/spec', value: spec },
        ]),
      );
    }
    if (status && stored.status !== fingerprint(status)) {
      this.remember(
        await api.replace(`${path}/status`, { ...body, metadata: { name, resourceVersion: stored.version }, status }),
      );
    }
  }

  /** A conflict is harmless when only metadata changed, or when the other write was an earlier try of this one. */
  async #resolveConflict({ trial, name, spec, status }: Save): Promise<void> {
    const { api, owner } = this.#context;
    const known = this.#stored.get(trial);
    const fresh = await api.find<Trial>(pathOf('trials', owner.namespace, name));
    if (!fresh || !belongsTo(fresh.metadata, owner) || isRefused(fresh)) {
      if (known) this.#forget(trial);
      else if (fresh)
        throw new NameTaken(
          'a Trial of an earlier experiment, or one made by hand, has that name; delete it if it stays',
        );
      return;
    }
    const now = storedOf(fresh);
    const expected =
      [known?.spec, fingerprint(spec)].includes(now.spec) &&
      [known?.status ?? fingerprint(undefined), fingerprint(status ?? false)].includes(now.status);
    if (!expected) throw new StaleState(`Trial ${name} was changed by someone else`);
    this.#stored.set(trial, now);
  }

  #forget(trial: number): void {
    if (this.#deleted.has(trial)) return;
    this.#deleted.add(trial);
    this.#stored.delete(trial);
    this.#context.notify({ type: 'trialDeleted', trial });
  }
}
