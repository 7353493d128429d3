import { parentPort } from 'node:worker_threads';
import { Search } from './search.ts';
import type { Step, ThreadMessage, ThreadReply } from './threads/messages.ts';

const searches = new Map<number, Search>();

function run(id: number, { history, prior, request }: Step): ThreadReply {
  const search = searches.get(id) ?? new Search();
  searches.set(id, search);
  try {
    if (history) search.history.applyPacked(history);
    if (prior) search.prior.applyPacked(prior);
    return { answer: request && search.answer(request) };
  } catch (error) {
    return { error };
  }
}

parentPort?.on('message', (message: ThreadMessage) => {
  if (message.type === 'drop') searches.delete(message.search);
  else parentPort?.postMessage(run(message.search, message.step));
});
