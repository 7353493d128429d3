import { LIMITS } from '../limits.ts';
import { OBJECT_NAME, OBJECT_NAME_WORDS } from '../names.ts';
import { show } from './findings.ts';

/** What is wrong with an Experiment's name. It becomes a label value, hence the limit. */
export function validateName(name: unknown): string[] {
  if (name === undefined || name === '') return ['metadata.name: is required'];
  if (typeof name !== 'string') return [`metadata.name: must be a string, not ${show(name)}; put it in quotes`];
  if (name.length > LIMITS.experimentName) {
    return [`metadata.name: has ${name.length} characters, over the limit of ${LIMITS.experimentName}`];
  }
  return OBJECT_NAME.test(name) ? [] : [`metadata.name: ${OBJECT_NAME_WORDS}, not ${show(name)}`];
}
