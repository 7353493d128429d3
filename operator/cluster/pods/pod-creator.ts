import { SIDECAR_ENV } from '../../../trial-runner/protocol/pod.ts';
import { hasCode } from '../kube/api-error.ts';
import type { KubeClient, Query } from '../kube/client.ts';
import { pathOf } from '../kube/paths.ts';
import type { Container, Pod, PodSpec } from '../kube/pod.ts';
import { type LimitRangeItem, withDefaults, withinLimitRanges } from './limit-ranges.ts';
import { extend, listOf, SIDECAR } from './template.ts';

const FRESH_MS = 10_000;
/** Until an answer shows how many containers webhooks add: those of a mesh, and of a volume's driver. */
const ASSUMED_INJECTED = 4;

const countOf = ({ spec }: Pod): number => listOf(spec?.containers).length + listOf(spec?.initContainers).length;

/** Creates pods in one namespace, with the sidecar adapted to what admission demands and adds there. */
export class PodCreator {
  readonly #api: KubeClient;
  readonly #namespace: string;
  #ranges?: { items: Promise<LimitRangeItem[]>; readAt: number };
  #injected = ASSUMED_INJECTED;

  constructor(api: KubeClient, namespace: string) {
    this.#api = api;
    this.#namespace = namespace;
  }

  async create(pod: Pod, query?: Query): Promise<Pod> {
    const created = await this.#api.create<Pod>(pathOf('pods', this.#namespace), await this.#adapt(pod), query);
    this.#injected = Math.max(0, countOf(created) - countOf(pod));
    return created;
  }

  /** The pod as admission would leave it, but for webhooks. */
  async preview(pod: Pod): Promise<PodSpec> {
    const [{ spec }, ranges] = [await this.#adapt(pod), await this.#limitRanges()];
    const completed = (list?: Container[]): Container[] => listOf(list).map((each) => withDefaults(each, ranges));
    return { ...spec, containers: completed(spec.containers), initContainers: completed(spec.initContainers) };
  }

  async #adapt(pod: Pod): Promise<Pod> {
    const ranges = await this.#limitRanges();
    const adapted = (sidecar: Container): Container => ({
      ...sidecar,
      resources: withinLimitRanges(sidecar, pod.spec, ranges),
      env: extend(sidecar.env, [{ name: SIDECAR_ENV.containers, value: `${countOf(pod) + this.#injected}` }]),
    });
    const containers = pod.spec.containers.map((each) => (each.name === SIDECAR ? adapted(each) : each));
    return { ...pod, spec: { ...pod.spec, containers } };
  }

  /** Empty when they may not be read. */
  #limitRanges(): Promise<LimitRangeItem[]> {
    if (this.#ranges && performance.now() - this.#ranges.readAt < FRESH_MS) return this.#ranges.items;
    const items = this.#api.list<{ spec?: { limits?: LimitRangeItem[] } }>(pathOf('limitranges', this.#namespace)).then(
      (list) => list.items.flatMap(({ spec }) => spec?.limits ?? []),
      (error) => {
        if (hasCode(error, 403, 404)) return [];
        this.#ranges = undefined;
        throw error;
      },
    );
    this.#ranges = { items, readAt: performance.now() };
    return items;
  }
}
