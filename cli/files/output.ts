import { writeFileSync } from 'node:fs';
import { Document, isScalar, visit } from 'yaml';
import { InputError } from './input-error.ts';
import { readsAsText } from './scalars.ts';

/** A YAML document that kubectl reads back to the same value, with its innermost short collections on one line. */
export function yamlDocument(value: unknown): Document {
  const document = new Document(value, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value !== 'string') return;
      // Between brackets, kubectl ends a plain string at a question mark.
      if (!readsAsText(node.value)) node.type = 'QUOTE_DOUBLE';
      else if (node.value.includes('?')) node.type = 'QUOTE_SINGLE';
    },
    Collection(key, node, path) {
      const members = node.items.map((item) =>
        key !== null && !isScalar(item) ? (item as { value?: unknown }).value : item,
      );
      node.flow = path.length > 5 && members.every(isScalar) && JSON.stringify(node).length <= 70;
    },
  });
  return document;
}

export function yamlText(value: unknown): string {
  return yamlDocument(value).toString({ lineWidth: 0 });
}

/** Writes a document to a file that does not exist yet, or to standard output for `-`. */
export function writeYaml(path: string, document: Document): void {
  const text = document.toString({ lineWidth: 0, flowCollectionPadding: false });
  if (path === '-') {
    process.stdout.write(text);
    return;
  }
  try {
    writeFileSync(path, text, { flag: 'wx' });
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw new InputError(code === 'EEXIST' ? `${path} already exists; name another file with --output` : message);
  }
}

export function printWarnings(warnings: string[]): void {
  for (const warning of warnings) console.error(`warning: ${warning}`);
}
