import { extname } from 'node:path';

// The paths that a text seems to name. Most are not files, and whoever looks them up finds that out.

export const CODE_FILE = /\.(py|[cm]?[jt]s|sh|bash|[rR]|jl|lua|rb|pl)$/;
export const CONFIG_FILE = /\.(ya?ml|json|toml|ini|cfg|conf|gin|jsonnet)$/;
const CONFIG_FOLDER = /(^|\/)(conf|cfgs?|configs?)$/;

export interface References {
  files: Set<string>;
  /** Folders of config files, which a script picks from by a name that it gets when it runs. */
  folders: Set<string>;
}

/** The files that Python runs to import `a.b`, or something inside it. */
export function moduleFiles(name: string): string[] {
  const [, dots = '', rest = ''] = /^(\.*)(.*)$/s.exec(name) ?? [];
  const start = dots && `./${'../'.repeat(dots.length - 1)}`;
  const parts = rest.split('.').filter(Boolean).slice(0, 16);
  const paths = parts.map((_, index) => start + parts.slice(0, index + 1).join('/'));
  return paths.flatMap((path) => [`${path}.py`, `${path}/__init__.py`, `${path}/__main__.py`]);
}

function pythonImports(text: string): string[] {
  const names = (list: string): string[] => list.split(',').flatMap((item) => /[\w.]+/.exec(item) ?? []);
  const statements = text
    .replace(/#.*/g, '')
    .matchAll(/(?:^|;)[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]*(\([^()]*\)|[ \t](?:\\\n|[^\n;])*)/gm);
  return [...statements].flatMap(([, from, list = '']) =>
    from ? [from, ...names(list).map((name) => (from.endsWith('.') ? from + name : `${from}.${name}`))] : names(list),
  );
}

/** `file` is the name of the text's own file, if it has one. */
export function referencesIn(text: string, file = ''): References {
  const isPython = extname(file) === '.py';
  const modules = isPython ? pythonImports(text) : [];
  const files: string[] = [];
  const folders = [...text.matchAll(/config[_-](?:path|dir)[ =]{1,3}["']?([\w./-]+)/g)].flatMap(
    ([, path]) => path ?? [],
  );
  for (const word of new Set(text.match(/[\p{L}\p{N}_./-]+/gu))) {
    if (word.length > 200) continue;
    // A variable, as in `$HERE/train.py`, usually stands for the script's own folder.
    if (CODE_FILE.test(word) || CONFIG_FILE.test(word)) files.push(word, word.replace(/^[A-Z_]*\//, ''));
    else if (CONFIG_FOLDER.test(word.replace(/\/$/, ''))) folders.push(word);
    else if (/^\.\.?\/./.test(word)) files.push(word, ...['.js', '.ts', '/index.js'].map((end) => word + end));
    // Such as Hydra's `_target_: models.net.Net`.
    else if (!isPython && /^[a-z_]\w*(\.\w+)+$/i.test(word)) modules.push(word);
  }
  for (const [, name = ''] of text.matchAll(/(?:\s-m\s+|import_module\(["'])([\w.]+)/g)) modules.push(name);
  for (const [, name] of text.matchAll(/config[_-]name[ =]{1,3}["']?([\w./-]+)/g)) files.push(`${name}.yaml`);
  return { files: new Set([...files, ...modules.flatMap(moduleFiles)]), folders: new Set(folders) };
}
