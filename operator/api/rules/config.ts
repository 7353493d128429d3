import type { Scalar } from 'yaml';
import { LIMITS } from '../limits.ts';
import type { Json, Parameter } from '../parameter.ts';
import { readYamlDocuments, YamlError } from '../yaml-tree.ts';
import { checkArguments } from './arguments.ts';
import { type Findings, isMap, type Rule, show } from './findings.ts';
import { checkKeptModel } from './kept-model.ts';
import { checkPlaceholders, trialScope } from './placeholders.ts';
import { memberOf, PossibleValues } from './possible-values.ts';
import { checkSharedOutput } from './shared-output.ts';
import { checkUnusedParameters } from './unused-parameters.ts';

/** A numeric part of a name makes a list, up to this many items past its end. */
const MAX_GAP = 1024;

export const checkConfig: Rule = (spec, findings, place, code) => {
  const fromText = readConfigText(spec.configText, findings);
  const fixedAt = (name: string): unknown => {
    const parts = name.split('/');
    const value = parts.reduce(memberOf, fromText);
    return value === undefined ? parts.reduce(memberOf, spec.config) : value;
  };
  checkLists(spec.parameters, fixedAt, findings);
  const config = new PossibleValues(spec.parameters, fixedAt);
  checkPlaceholders(spec, config, findings);
  if (!spec.trainable.command || findings.errors.length > 0) return;
  const scope = trialScope(spec, config);
  checkArguments(spec.trainable.command, scope, code, findings);
  checkUnusedParameters(spec, scope, code, findings);
  checkSharedOutput(spec, place, code, findings);
  checkKeptModel(spec, code, findings);
};

/** Enough of YAML 1.2 to tell what kind of value a scalar is. The runner reads the values. */
function scalarOf({ source, type }: Scalar.Parsed): Json {
  if (type !== 'PLAIN') return source;
  if (/^(|~|null|Null|NULL)$/.test(source)) return null;
  if (/^(true|True|TRUE|false|False|FALSE)$/.test(source)) return /^t/i.test(source);
  return Number.isFinite(Number(source)) ? Number(source) : source;
}

function readConfigText(text: string | undefined, findings: Findings): unknown {
  if (text === undefined) return undefined;
  try {
    const documents = readYamlDocuments(text, {
      scalar: (node, _, role) => (role === 'key' ? node.source : scalarOf(node)),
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
