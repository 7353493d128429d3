import type { Experiment, ExperimentStatus } from '../../api/experiment.ts';
import { API_VERSION } from '../../api/names.ts';
import { StaleState } from '../context.ts';
import { hasCode } from '../kube/api-error.ts';
import type { KubeClient } from '../kube/client.ts';
import { pathOf } from '../kube/paths.ts';
import { asOwner, type Owner } from '../ownership.ts';
import { fingerprint } from './fingerprint.ts';

/** Writes an Experiment's status, and never overwrites one that it has not read. */
export class StatusStore {
  readonly #api: KubeClient;
  readonly #owner: Owner;
  #version?: string;
  #stored = 0;

  constructor(api: KubeClient, experiment: Experiment) {
    this.#api = api;
    this.#owner = asOwner(experiment.metadata);
    this.#remember(experiment);
  }

  /** The Experiment's resourceVersion after the latest write. */
  get version(): string | undefined {
    return this.#version;
  }

  async save(status: ExperimentStatus): Promise<void> {
    const { name, namespace, uid } = this.#owner;
    const path = pathOf('experiments', namespace, name);
    const wanted = fingerprint(status);
    while (this.#stored !== wanted) {
      try {
        // The status subresource takes everything else from the stored object, so the spec need not be sent.
        const metadata = { name, uid, resourceVersion: this.#version };
        this.#remember(
          await this.#api.replace(`${path}/status`, { apiVersion: API_VERSION, kind: 'Experiment', metadata, status }),
        );
        return;
      } catch (error) {
        if (!hasCode(error, 404, 409)) throw error;
        const fresh = await this.#api.find<Experiment>(path);
        if (fresh?.metadata.uid !== uid) throw new StaleState('the Experiment was deleted');
        if (fresh.metadata.resourceVersion === this.#version) throw error;
        if (![this.#stored, wanted].includes(fingerprint(fresh.status))) {
          throw new StaleState('the status was changed by someone else');
        }
        this.#remember(fresh);
      }
    }
  }

  #remember(experiment: Experiment): void {
    this.#version = experiment.metadata.resourceVersion;
    this.#stored = fingerprint(experiment.status);
  }
}
