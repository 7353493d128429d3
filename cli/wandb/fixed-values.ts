import type { Json } from '../../operator/api/parameter.ts';
import type { SpecInput } from '../../operator/api/spec.ts';
import { displayText, isTypedFloat } from '../../operator/api/typed-float.ts';

/** Whether kubectl would change the value: it turns `1.0` into `1`, and drops a null. */
function needsText(value: Json): boolean {
  return value === null || isTypedFloat(value) || (typeof value === 'object' && Object.values(value).some(needsText));
}

function yamlOf(value: Json): string {
  if (isTypedFloat(value)) return displayText(value).replace(/inf|nan/, '.$&');
  if (Array.isArray(value)) return `[${value.map(yamlOf).join(', ')}]`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  return `{${Object.entries(value).map(memberText).join(', ')}}`;
}

const memberText = ([key, value]: [string, Json]): string => `${JSON.stringify(key)}: ${yamlOf(value)}`;

/** Puts each constant where it keeps its type. */
export function fixedFields(fixed: Record<string, Json>): Pick<SpecInput, 'config' | 'configText'> {
  const { config, text } = Object.groupBy(Object.entries(fixed), ([, value]) => (needsText(value) ? 'text' : 'config'));
  return {
    config: config && Object.fromEntries(config),
    configText: text?.map((member) => `${memberText(member)}\n`).join(''),
  };
}
