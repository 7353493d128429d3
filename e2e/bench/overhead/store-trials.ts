import type { IncomingMessage } from 'node:http';
import { Agent, type RequestOptions, request } from 'node:https';
import { text } from 'node:stream/consumers';
import { KubeConfig } from '@kubernetes/client-node';
import { API_VERSION } from '../../../operator/api/names.ts';
import type { Trial } from '../../../operator/api/trial.ts';

const CONNECTIONS = 8;

/** Creates Trials as the operator does, with a create and a status write each. kubectl would take hours. */
export async function storeTrials(kubeconfig: string, namespace: string, trials: Generator<Trial>): Promise<void> {
  const config = new KubeConfig();
  config.loadFromFile(kubeconfig);
  const credentials: RequestOptions = {};
  await config.applyToHTTPSOptions(credentials);
  const agent = new Agent({ keepAlive: true });
  const headers = { ...credentials.headers, 'content-type': 'application/json' };
  const collection = `${config.getCurrentCluster()?.server}/apis/${API_VERSION}/namespaces/${namespace}/trials`;

  async function send(method: 'POST' | 'PUT', url: string, trial: Trial): Promise<Trial> {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(url, { ...credentials, agent, headers, method }, resolve)
        .on('error', reject)
        .end(JSON.stringify(trial));
    });
    const body = await text(response);
    if (response.statusCode === 200 || response.statusCode === 201) return JSON.parse(body);
    throw new Error(`${method} ${url} gave ${response.statusCode}: ${body}`);
  }

  // All loops draw from the one generator. A loop that throws closes it, which ends the others.
  async function storeSome(): Promise<void> {
    for (const trial of trials) {
      const { name, resourceVersion } = (await send('POST', collection, { ...trial, status: undefined })).metadata;
      await send('PUT', `${collection}/${name}/status`, { ...trial, metadata: { name, resourceVersion } });
    }
  }

  try {
    await Promise.all(Array.from({ length: CONNECTIONS }, storeSome));
  } finally {
    agent.destroy();
  }
}
