import { createHmac, randomBytes } from 'node:crypto';
import { readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { type PeerAddress, peerSchema } from '../../protocol/orders.ts';
import { FILE_MODE, parseJson } from '../../runner/volume.ts';
import type { GroupConfig, SidecarConfig } from '../config.ts';

// The operator learns a pod's address about a second after the pod could train, and only then tells rank 0. So each other
// pod also leaves its address on the volume. Its token takes both the key in the pods' spec and the nonce in that file,
// so neither reading the pod nor reading the volume gives access. Every fault here only means waiting for the operator.

const fileSchema = peerSchema.omit({ token: true }).extend({ nonce: z.string() });

const signed = ({ key }: GroupConfig, text: string): string => createHmac('sha256', key).update(text).digest('hex');
const tokenOf = (group: GroupConfig, nonce: string): string => signed(group, `token/${nonce}`);

function pathOf({ paths }: SidecarConfig, group: GroupConfig, rank: number): string {
  return join(paths.volume, `.tunelet-pod-${signed(group, `file/${rank}`).slice(0, 16)}`);
}

/** This pod's own file. */
export class AddressFile {
  readonly token: string;
  readonly #nonce = randomBytes(16).toString('hex');
  readonly #config: SidecarConfig;
  readonly #group: GroupConfig;
  readonly #path: string;
  #written: Promise<unknown> | undefined;

  constructor(config: SidecarConfig, group: GroupConfig) {
    this.#config = config;
    this.#group = group;
    this.#path = pathOf(config, group, group.rank);
    this.token = tokenOf(group, this.#nonce);
  }

  write(port: number): void {
    const { podName: name = '', podUid } = this.#config;
    const text = JSON.stringify({ name, address: this.#group.address, port, podUid, nonce: this.#nonce });
    this.#written ??= writeFile(this.#path, text, { flag: 'wx', mode: FILE_MODE }).catch(() => {});
  }

  /** It is not written afterwards either. */
  async remove(): Promise<void> {
    await this.#written;
    this.#written = rm(this.#path, { force: true }).catch(() => {});
    await this.#written;
  }
}

/** The pods from rank 1 on, if all have left their address. */
export async function readAddresses(config: SidecarConfig, group: GroupConfig): Promise<PeerAddress[] | undefined> {
  const pods: PeerAddress[] = [];
  for (let rank = 1; rank < group.size; rank++) {
    const found = parseJson(await readFile(pathOf(config, group, rank), 'utf8').catch(() => ''), fileSchema);
    if (!found) return undefined;
    pods.push({ ...found, token: tokenOf(group, found.nonce) });
  }
  return pods;
}
