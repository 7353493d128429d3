import { LIMITS } from '../limits.ts';
import type { Parameter } from '../parameter.ts';
import { numberIn, typedFloatsIn } from '../typed-float.ts';
import { isNumeric, valueCount, whyNotIn } from './domain.ts';
import { type Findings, type Rule, show } from './findings.ts';
import { didYouMean } from './nearest.ts';

export const PARAMETER_KINDS = ['float', 'int', 'normal', 'choice', 'derived'] as const;

export const checkParameters: Rule = ({ parameters }, findings) => {
  const names = parameters.map(({ name }) => name);
  findings.distinct('parameters', 'name', names);
  parameters.forEach((parameter, index) => {
    const field = `parameters[${index}]`;
    checkName(parameter.name, names, `${field}.name`, findings);
    findings.exactlyOne(field, parameter, PARAMETER_KINDS);
    checkValues(parameter, field, findings);
  });
  if (findings.errors.length > 0) return;

  const byName = new Map(parameters.map((parameter) => [parameter.name, parameter]));
  parameters.forEach((parameter, index) => {
    checkReferences(parameter, byName, `parameters[${index}]`, findings);
  });
  checkCycles(parameters, byName, findings);
};

export function noSuchParameter(name: string, names: Iterable<string>): string {
  return `no parameter is named ${show(name)}${didYouMean(name, [...names])}`;
}

function checkName(name: string, names: string[], field: string, findings: Findings): void {
  const parts = name.split('/');
  if (parts.includes('')) findings.refuse(field, `${show(name)} has an empty part; a / nests one name in another`);
  if (parts.includes('__proto__')) findings.refuse(field, '__proto__ is not allowed in a name');
  if (/\p{Cc}/u.test(name)) findings.refuse(field, `${show(name)} contains a control character`);
  if (parts.length > LIMITS.nesting) findings.refuse(field, `nests deeper than the limit of ${LIMITS.nesting} levels`);
  const outer = names.find((other) => name.startsWith(`${other}/`));
  if (outer !== undefined) {
    findings.refuse(field, `${show(name)} is inside the parameter ${show(outer)}, so both would set one value`);
  }
}

function checkValues(parameter: Parameter, field: string, findings: Findings): void {
  for (const kind of ['float', 'int'] as const) {
    const range = parameter[kind];
    if (!range) continue;
    const width = range.max - range.min;
    if (width < 0) findings.refuse(`${field}.${kind}`, `min (${range.min}) must not exceed max (${range.max})`);
    else if (range.scale === 'log' && range.min <= 0) {
      findings.refuse(`${field}.${kind}.min`, `must be greater than 0 on a log scale, not ${range.min}`);
    } else if (width > (kind === 'int' ? Number.MAX_SAFE_INTEGER : Number.MAX_VALUE)) {
      findings.refuse(`${field}.${kind}`, 'the range is too wide to compute with');
    } else if (range.step !== undefined && width / range.step > Number.MAX_SAFE_INTEGER) {
      findings.refuse(`${field}.${kind}.step`, `${range.step} is too fine for this range; leave it out`);
    } else if (range.step !== undefined && width > 0 && valueCount(parameter) === 1) {
      findings.warn('SingleValue', `${field}.${kind}.step`, `is wider than the range, so every trial gets min`);
    }
  }
  const invalid = typedFloatsIn(parameter.choice ?? []).find((value) => numberIn(value) === undefined);
  if (invalid) {
    const problem = `$float takes a number without quotes, inf, -inf or nan, not ${show(invalid.$float)}`;
    findings.refuse(`${field}.choice`, problem);
  }
  if (parameter.choice && valueCount(parameter) < parameter.choice.length) {
    findings.warn('RepeatedChoice', `${field}.choice`, 'lists a value more than once');
  }
  if (parameter.default !== undefined) {
    const problem = parameter.derived
      ? 'a derived parameter follows its source; set default there'
      : whyNotIn(parameter, parameter.default);
    if (problem) findings.refuse(`${field}.default`, problem);
  }
  if (parameter.grid && parameter.derived) {
    findings.refuse(`${field}.grid`, 'a derived parameter follows its source; set grid there');
  } else if (parameter.grid && valueCount(parameter) === Infinity) {
    findings.refuse(`${field}.grid`, 'needs a choice, an int, or a float with a step');
  }
}

function checkReferences(
  { when, derived }: Parameter,
  byName: Map<string, Parameter>,
  field: string,
  findings: Findings,
): void {
  if (derived) {
    const source = byName.get(derived.from);
    if (!source) findings.refuse(`${field}.derived.from`, noSuchParameter(derived.from, byName.keys()));
    else if (!isNumeric(source))
      findings.refuse(`${field}.derived.from`, `${show(source.name)} is not always a number`);
  }
  if (!when) return;
  const parent = byName.get(when.parameter);
  if (!parent) findings.refuse(`${field}.when.parameter`, noSuchParameter(when.parameter, byName.keys()));
  else if (parent.derived || valueCount(parent) === Infinity) {
    findings.refuse(`${field}.when.parameter`, `${show(parent.name)} must be a choice, an int, or a float with a step`);
  } else {
    for (const [index, value] of when.in.entries()) {
      const problem = findings.isFull ? undefined : whyNotIn(parent, value);
      if (problem) findings.refuse(`${field}.when.in[${index}]`, problem);
    }
  }
}

function checkCycles(parameters: Parameter[], byName: Map<string, Parameter>, findings: Findings): void {
  const seen = new Set<Parameter>();
  function visit(parameter: Parameter, trail: Parameter[]): void {
    if (seen.has(parameter)) return;
    seen.add(parameter);
    const chain = [...trail, parameter];
    const references = { 'when.parameter': parameter.when?.parameter, 'derived.from': parameter.derived?.from };
    for (const [member, name] of Object.entries(references)) {
      const target = name === undefined ? undefined : byName.get(name);
      if (!target) continue;
      if (!chain.includes(target)) visit(target, chain);
      else {
        const cycle = [...chain.slice(chain.indexOf(target)), target].map((link) => link.name).join(' -> ');
        findings.refuse(`parameters[${parameters.indexOf(parameter)}].${member}`, `closes a cycle: ${cycle}`);
      }
    }
  }
  for (const parameter of parameters) visit(parameter, []);
}
