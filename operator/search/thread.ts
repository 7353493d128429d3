import { parentPort } from 'node:worker_threads';
import type { SuggestRequest } from './contract.ts';
import { suggest } from './index.ts';

// An exception ends this thread, and reaches the Suggester as the thread's error.
parentPort?.on('message', (request: SuggestRequest) => parentPort?.postMessage(suggest(request)));
