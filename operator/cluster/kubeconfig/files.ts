import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve, sep } from 'node:path';
import { parseAllDocuments } from 'yaml';
import type { z } from 'zod';
import { messageOf } from '../kube/api-error.ts';
import { type ClusterEntry, type ContextEntry, kubeconfigSchema, type UserEntry } from './schema.ts';

type Parsed = z.output<typeof kubeconfigSchema>;

export interface Kubeconfig {
  /** Where it was looked for, and which of those files exist. */
  searched: string[];
  found: string[];
  currentContext?: string;
  clusters: Map<string, ClusterEntry>;
  users: Map<string, UserEntry & { file: string }>;
  contexts: Map<string, ContextEntry>;
}

/** Merges the files that kubectl reads. The first file that has a name, or a current context, wins. */
export function readKubeconfig(explicit: string | undefined, env: NodeJS.ProcessEnv): Kubeconfig {
  const listed = env.KUBECONFIG ? env.KUBECONFIG.split(delimiter) : [join(env.HOME ?? homedir(), '.kube', 'config')];
  const searched = explicit ? [explicit] : listed.filter(Boolean);
  const merged: Kubeconfig = { searched, found: [], clusters: new Map(), users: new Map(), contexts: new Map() };
  for (const file of searched) {
    try {
      add(merged, parse(readFileSync(file, 'utf8')), file);
    } catch (error) {
      if (!explicit && (error as NodeJS.ErrnoException).code === 'ENOENT') continue;
      throw new Error(`cannot read the kubeconfig ${file}: ${messageOf(error)}`);
    }
  }
  return merged;
}

function parse(text: string): Parsed {
  // A pretty error would quote the line, which may hold a token.
  const [document] = parseAllDocuments(text, { merge: true, uniqueKeys: false, prettyErrors: false });
  const [error] = document?.errors ?? [];
  if (error) throw new Error(`line ${text.slice(0, error.pos[0]).split('\n').length} is not valid YAML`);
  const result = kubeconfigSchema.safeParse(withoutNulls(document?.toJS()) ?? {});
  if (result.success) return result.data;
  throw new Error(
    result.error.issues.map(({ path, message }) => `${path.join('.') || 'the file'}: ${message}`).join('; '),
  );
}

/** kubectl writes `env: null` and `users: null`. An extension is a plugin's own, and is passed on as it is. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (value === null || typeof value !== 'object') return value ?? undefined;
  const entries = Object.entries(value).filter(([, item]) => item !== null);
  return Object.fromEntries(entries.map(([key, item]) => [key, key === 'extension' ? item : withoutNulls(item)]));
}

function add(merged: Kubeconfig, parsed: Parsed, file: string): void {
  for (const list of ['clusters', 'users', 'contexts'] as const) {
    const repeated = parsed[list].map(({ name }) => name).find((name, at, names) => names.indexOf(name) < at);
    if (repeated !== undefined) throw new Error(`two of its ${list} have the name "${repeated}"`);
  }
  const beside = (path: string | undefined): string | undefined => path && resolve(dirname(file), path);
  for (const { name, cluster } of parsed.clusters) {
    cluster['certificate-authority'] = beside(cluster['certificate-authority']);
    if (!merged.clusters.has(name)) merged.clusters.set(name, cluster);
  }
  for (const { name, user } of parsed.users) {
    for (const field of ['client-certificate', 'client-key', 'tokenFile'] as const) user[field] = beside(user[field]);
    // A bare name is looked up on PATH.
    if (user.exec?.command?.includes(sep)) user.exec.command = beside(user.exec.command);
    if (!merged.users.has(name)) merged.users.set(name, { ...user, file });
  }
  for (const { name, context } of parsed.contexts) if (!merged.contexts.has(name)) merged.contexts.set(name, context);
  merged.currentContext ??= parsed['current-context'];
  merged.found.push(file);
}

/** A certificate or a key, which an entry has either as the file `FIELD` or in base64 as `FIELD-data`. */
export function pemOf<Field extends string>(
  entry: NoInfer<Partial<Record<Field | `${Field}-data`, string>>>,
  field: Field,
): string | undefined {
  const [file, data] = [entry[field], entry[`${field}-data`]];
  if (file && data) throw new Error(`it has both ${field} and ${field}-data; remove one`);
  const pem = file ? readField(field, file) : data && Buffer.from(data, 'base64').toString();
  if (pem !== undefined && !pem.includes('-----BEGIN '))
    throw new Error(`its ${field}${data ? '-data' : ''} is not PEM`);
  return pem;
}

export function readField(field: string, file: string): string {
  try {
    return readFileSync(file, 'utf8');
  } catch (error) {
    throw new Error(`cannot read its ${field}: ${messageOf(error)}`);
  }
}
