import type { Metadata } from '../../api/metadata.ts';
import { API_VERSION, trialName } from '../../api/names.ts';
import type { Trial } from '../../api/trial.ts';
import type { Command } from '../../engine/contract.ts';
import { type ExperimentContext, StaleState } from '../context.ts';
import { hasCode } from '../kube/api-error.ts';
import { pathOf } from '../kube/paths.ts';
import { isNewer } from '../kube/watch.ts';
import { belongsTo, childMetadata, childSelector, type Owner } from '../ownership.ts';
import { fingerprint } from './fingerprint.ts';
import { NameTaken } from './write-retrier.ts';

type Save = Extract<Command, { type: 'saveTrial' }>;

/** All that is kept of a stored Trial. */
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

/** A copy under another name, or one whose number was edited, is none of the experiment's trials. */
export async function listTrials(api: ExperimentContext['api'], owner: Owner): Promise<Trial[]> {
  const trials: Trial[] = [];
  const query = { labelSelector: childSelector(owner) };
  for await (const page of api.pages<Trial>(pathOf('trials', owner.namespace), { query })) {
    for (const { apiVersion, kind, metadata, spec, status } of page.items) {
      const { name, namespace, uid, resourceVersion } = metadata;
      if (!belongsTo(metadata, owner) || name !== trialName(owner.name, spec?.number)) continue;
      trials.push({ apiVersion, kind, metadata: { name, namespace, uid, resourceVersion }, spec, status });
    }
  }
  return trials.sort((a, b) => a.spec.number - b.spec.number);
}

/** Writes an experiment's Trials, each write guarded by the version that the one before it left. */
export class TrialStore {
  readonly #context: ExperimentContext;
  readonly #stored = new Map<number, Stored>();
  readonly #deleted = new Set<number>();

  constructor(context: ExperimentContext, trials: Trial[]) {
    this.#context = context;
    for (const trial of trials) this.#stored.set(trial.spec.number, storedOf(trial));
  }

  /** May be repeated after any failure, also one that leaves open whether the write was stored. */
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

  async #write({ trial, name, spec, status }: Save, known: Stored | undefined): Promise<void> {
    const { api, owner } = this.#context;
    const path = pathOf('trials', owner.namespace, name);
    const body = { apiVersion: API_VERSION, kind: 'Trial', spec };
    const note = (written: Trial): Stored => {
      const stored = storedOf(written);
      this.#stored.set(trial, stored);
      return stored;
    };
    let stored = known;
    if (!stored) {
      stored = note(
        await api.create(pathOf('trials', owner.namespace), { ...body, metadata: childMetadata(owner, name) }),
      );
    } else if (stored.spec !== fingerprint(spec)) {
      // A merge patch would delete a parameter whose value is null.
      stored = note(
        await api.patch(path, [
          { op: 'replace', path: '/metadata/resourceVersion', value: stored.version },
          { op: 'replace', path: '/spec', value: spec },
        ]),
      );
    }
    if (status && stored.status !== fingerprint(status)) {
      note(
        await api.replace(`${path}/status`, { ...body, metadata: { name, resourceVersion: stored.version }, status }),
      );
    }
  }

  /** After a conflict. It is usableSpec when only metadata changed, or when the other write was an earlier try of this. */
  async #resolveConflict({ trial, name, spec, status }: Save): Promise<void> {
    const { api, owner } = this.#context;
    const known = this.#stored.get(trial);
    const fresh = await api.find<Trial>(pathOf('trials', owner.namespace, name));
    if (!fresh || !belongsTo(fresh.metadata, owner)) {
      if (known) this.#forget(trial);
      else if (fresh)
        throw new NameTaken('a Trial of an earlier experiment still has that name; delete it if it stays');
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
