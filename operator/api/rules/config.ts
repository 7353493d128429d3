import { LIMITS } from '../limits.ts';
import type { Parameter } from '../parameter.ts';
import { readYamlDocuments, YamlError } from '../yaml-tree.ts';
import { type Findings, isMap, type Rule, show } from './findings.ts';
import { checkPlaceholders } from './placeholders.ts';

/** A numeric part of a name makes a list, up to this many items past its end. */
const MAX_GAP = 1024;

export const checkConfig: Rule = (spec, findings) => {
  const fromText = readConfigText(spec.configText, findings);
  const fixedAt = (name: string): unknown => {
    const parts = name.split('/');
    return parts.reduce(memberOf, fromText) ?? parts.reduce(memberOf, spec.config);
  };
  checkLists(spec.parameters, fixedAt, findings);
  checkPlaceholders(spec, (name) => fixedAt(name) !== undefined, findings);
};

function memberOf(value: unknown, key: string): unknown {
  const has = typeof value === 'object' && value !== null && Object.hasOwn(value, key);
  return has ? (value as Record<string, unknown>)[key] : undefined;
}

/** Gives the structure, with every scalar as text. The runner gives them their types. */
function readConfigText(text: string | undefined, findings: Findings): unknown {
  if (text === undefined) return undefined;
  try {
    const documents = readYamlDocuments(text, {
      scalar: (node) => node.source,
      repeated(key, line, by) {
        if (by === 'key') throw new YamlError(line, `the key ${show(key)} is set twice`);
      },
      limit: { size: LIMITS.specBytes, words: `${LIMITS.specBytes / 1024} KiB`, depth: LIMITS.nesting },
    });
    if (documents.length === 1 && isMap(documents[0])) return documents[0];
    findings.refuse('configText', 'must be one YAML document that contains a map');
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    findings.refuse('configText', error.message);
  }
  return undefined;
}

/** A parameter's name must not treat as a map what the config, or another name, has as a list. */
function checkLists(parameters: Parameter[], fixedAt: (name: string) => unknown, findings: Findings): void {
  const steps = parameters.flatMap(({ name }, index) => {
    const parts = name.split('/');
    return parts.slice(1).map((part, depth) => {
      const parent = parts.slice(0, depth + 1).join('/');
      const fixed = fixedAt(parent);
      const last = (Array.isArray(fixed) ? fixed.length : 0) + MAX_GAP;
      return { index, parent, part, fixed, isIndex: /^(0|[1-9]\d*)$/.test(part) && Number(part) <= last };
    });
  });
  const lists = new Set(
    steps
      .filter(({ fixed, isIndex }) => Array.isArray(fixed) || (isIndex && !isMap(fixed)))
      .map(({ parent }) => parent),
  );
  for (const { index, parent, part, isIndex } of steps) {
    if (isIndex || !lists.has(parent)) continue;
    findings.refuse(
      `parameters[${index}].name`,
      `${show(parent)} is a list, and ${show(part)} is not a position in it`,
    );
  }
}
