import { LIMITS } from '../limits.ts';
import { readYamlDocuments, YamlError } from '../yaml-tree.ts';
import { type Findings, isMap, show } from './findings.ts';

/** Checks `configText`, and gives its structure with every scalar as text. The host gives them their types. */
export function readConfigText(text: string | undefined, findings: Findings): unknown {
  if (text === undefined) return undefined;
  try {
    const documents = readYamlDocuments(text, {
      scalar: (node) => node.source,
      repeated(key, line, by) {
        if (by === 'key') throw new YamlError(`line ${line}: the key ${show(key)} is set twice`);
      },
      limit: { size: LIMITS.specBytes, words: `${LIMITS.specBytes / 1024} KiB`, depth: LIMITS.nesting },
    });
    if (documents.length === 1 && isMap(documents[0])) return documents[0];
    findings.refuse('configText', 'must be one YAML document that holds a map');
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    findings.refuse('configText', error.message);
  }
  return undefined;
}
