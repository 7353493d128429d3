import { amountOf } from '../quantity.ts';
import { fieldPath, type Rule, show } from './findings.ts';

const RESOURCES = ['cpu', 'memory', 'ephemeral-storage'];
const QUANTITY = /^(\d+\.?\d*|\.\d+)([mkMGTPE]|[KMGTPE]i|[eE][+-]?\d+)?$/;
/** Far below what the sidecar uses, so a smaller amount lacks its unit, or has `m` for `Mi`. */
const LEAST_MEMORY = 2 ** 20;

export const checkSidecar: Rule = ({ workers }, findings) => {
  const resources = workers.sidecar?.resources;
  for (const kind of ['requests', 'limits'] as const) {
    for (const [name, amount] of Object.entries(resources?.[kind] ?? {})) {
      const limit = resources?.limits?.[name];
      const field = fieldPath(['workers', 'sidecar', 'resources', kind, name]);
      if (!RESOURCES.includes(name)) findings.refuse(field, `the sidecar uses only ${RESOURCES.join(', ')}`);
      else if (typeof amount === 'object' || !QUANTITY.test(`${amount}`))
        findings.refuse(field, `must be a quantity such as 250m or 128Mi, not ${show(amount)}`);
      else if (name === 'memory' && amountOf(amount) > 0 && amountOf(amount) < LEAST_MEMORY)
        findings.refuse(field, `${show(amount)} is in bytes, and too small; write an amount such as 512Mi`);
      else if (amountOf(limit) > 0 && amountOf(amount) > amountOf(limit))
        findings.refuse(field, `must not be above its limit, ${limit}`);
    }
  }
};
