import { createHash } from 'node:crypto';

export const GROUP = 'tunelet.dev';
export const VERSION = 'v1alpha1';
export const API_VERSION = `${GROUP}/${VERSION}`;
export const EXPERIMENT_LABEL = `${GROUP}/experiment`;
/** On the pod template: the shortest wait that counts as a long silence. */
export const STALL_AFTER_ANNOTATION = `${GROUP}/stall-after`;

/** The version of what the operator keeps in a status. A release refuses a status from a later one. */
export const STATUS_FORMAT = 1;

/** A DNS subdomain, which is what Kubernetes takes as the name of most objects. */
export const OBJECT_NAME = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
export const OBJECT_NAME_WORDS = 'must be lower-case letters and digits, joined by hyphens or dots';

const MAX_NAME = 63;

export function shortHash(text: string, length = 6): string {
  return createHash('sha256').update(text).digest('hex').slice(0, length);
}

/** `parent-suffix`, short enough for a label value. The same input always gives the same name. */
export function childName(parent: string, suffix: string): string {
  const whole = `${parent}-${suffix}`;
  if (whole.length <= MAX_NAME) return whole;
  const tail = `-${shortHash(parent)}-${suffix}`;
  return parent.slice(0, MAX_NAME - tail.length).replace(/[.-]+$/, '') + tail;
}

export function trialName(experiment: string, number: number): string {
  return childName(experiment, String(number));
}
