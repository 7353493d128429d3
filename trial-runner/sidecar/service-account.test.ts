import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { getCACertificates, setDefaultCACertificates } from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { onPath, run } from '../../scripts/process.ts';
import { rig } from '../runner/fixtures/rig.ts';
import { useServiceAccount } from './service-account.ts';

/** Like OpenShift's Thanos Querier, it has a certificate from the pod's `service-ca.crt`, and wants a token. */
async function querier() {
  const cwd = mkdtempSync(join(tmpdir(), 'tunelet-account-'));
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out service-ca.crt';
  await run(['openssl', ...request.split(' '), '-subj', '/CN=querier', '-addext', 'subjectAltName=IP:127.0.0.1'], {
    cwd,
  });
  const [key, cert] = ['key', 'service-ca.crt'].map((name) => readFileSync(join(cwd, name)));
  const server = createServer({ key, cert }, ({ headers }, response) => {
    response.statusCode = headers.authorization === 'Bearer renewed' ? 200 : 403;
    response.end(
      response.statusCode === 200 ? '{"data": {"resultType": "scalar", "result": [1, "250"]}}' : 'Forbidden',
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const trusted = getCACertificates();
  onTestFinished(() => {
    setDefaultCACertificates(trusted);
    server.close().closeAllConnections();
    rmSync(cwd, { recursive: true });
  });
  return { folder: cwd, prometheusUrl: `https://127.0.0.1:${server.address().port}` };
}

test.runIf(onPath('openssl'))(
  "a query has the pod's current token, or says what is missing (needs openssl)",
  async () => {
    const { folder, prometheusUrl } = await querier();
    const ask = async (prometheusToken) => {
      const r = rig({ metrics: { prometheus: [{ name: 'watts', query: 'w' }] } }, { prometheusUrl, prometheusToken });
      return (await r.run()).metrics.watts ?? r.warnings()[0].message;
    };
    expect(await ask(undefined)).toMatch(/self-signed certificate/);
    const token = useServiceAccount(folder);
    expect(await ask(undefined)).toMatch(/HTTP 403.*prometheus\.sendToken/);
    expect(await ask(token)).toMatch(/automountServiceAccountToken/);
    writeFileSync(join(folder, 'token'), 'expired');
    expect(await ask(token)).toMatch(/HTTP 403.*ServiceAccount/);
    writeFileSync(join(folder, 'token'), 'renewed\n');
    expect(await ask(token)).toBe(250);
  },
);
