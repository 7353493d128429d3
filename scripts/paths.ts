import { dirname, join } from 'node:path';

/** The checkout. */
export const ROOT = dirname(import.meta.dirname);
/** Where the scripts keep what they install and cache. Git ignores it. */
export const TOOLS = join(ROOT, '.tools');
