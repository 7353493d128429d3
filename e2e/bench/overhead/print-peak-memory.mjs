// Loaded into a measured process with `node --import`. The figure covers all its threads, and none of its children.
import { writeSync } from 'node:fs';

process.on('exit', () => writeSync(2, `peak KiB ${process.resourceUsage().maxRSS}\n`));
