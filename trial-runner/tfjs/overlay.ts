export type Tree = Record<string, unknown>;

const isTree = (value: unknown): value is Tree => typeof value === 'object' && value !== null && !Array.isArray(value);

/** Merges maps and replaces everything else. */
export function merge(base: Tree, changes: Tree): Tree {
  const entries = Object.entries(changes).map(([key, value]) => {
    const old = base[key];
    return [key, isTree(old) && isTree(value) ? merge(old, value) : value];
  });
  return { ...base, ...Object.fromEntries(entries) };
}

/** As `merge`, but a key such as `optimizer.lr` or `model.units.0` is a path, unless the base has exactly that key. */
export function overlayByPath(base: Tree, changes: Tree): Tree {
  const result = structuredClone(base);
  for (const [key, value] of Object.entries(changes)) {
    if (value !== undefined) setPath(result, Object.hasOwn(result, key) ? [key] : key.split('.'), value, key);
  }
  return result;
}

function setPath(node: Tree, [key = '', ...rest]: string[], value: unknown, path: string): void {
  if (key === '__proto__') throw new Error(`config: ${path} is not a usable key`);
  if (Array.isArray(node) && !(/^\d+$/.test(key) && Number(key) <= node.length)) {
    throw new Error(`config: ${path} leads into a list of ${node.length}, which has no index "${key}"`);
  }
  const old = Object.hasOwn(node, key) ? node[key] : undefined;
  if (rest.length === 0) {
    node[key] = isTree(old) && isTree(value) ? overlayByPath(old, value) : structuredClone(value);
    return;
  }
  const child = old ?? {};
  if (typeof child !== 'object') throw new Error(`config: ${path} leads through ${key}, which is ${String(child)}`);
  node[key] = child;
  setPath(child as Tree, rest, value, path);
}

/** Overwrites each key that is named in `changes`, at any depth. A key that is not found must be in `newKeys`. */
export function overlayByKey(base: Tree, changes: Tree, newKeys: string[] = []): Tree {
  const unused = new Set(Object.keys(changes));
  const visit = (node: unknown): unknown => {
    if (Array.isArray(node)) return node.map(visit);
    if (!isTree(node)) return node;
    const entries = Object.entries(node).map(([key, old]) => {
      if (!Object.hasOwn(changes, key)) return [key, visit(old)];
      unused.delete(key);
      const value = changes[key];
      return [key, isTree(old) && isTree(value) ? overlayByPath(visit(old) as Tree, value) : structuredClone(value)];
    });
    return Object.fromEntries(entries);
  };
  const result = visit(base) as Tree;
  for (const key of unused) {
    if (!newKeys.includes(key)) throw new Error(`config: the base config has no key "${key}" at any depth`);
    result[key] = structuredClone(changes[key]);
  }
  return result;
}
