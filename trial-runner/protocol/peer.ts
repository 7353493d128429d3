import * as z from 'zod';

// Between the sidecar of a trial's rank 0 and that of each other pod: a WebSocket with one JSON object in each text frame.
// The other pod runs one command at a time. Its output comes in binary frames, whose first byte is the stream's number.

export const STREAMS = ['stdout', 'stderr'] as const;
/** Of a checkpoint with more, only so many are compared between pods. */
export const MAX_FILES = 10_000;

const variables = z.record(z.string(), z.string());
const files = z.array(z.tuple([z.string(), z.int()])).max(MAX_FILES);

export const peerOrderSchema = z.discriminatedUnion('type', [
  /** Answered by `exited`, in the end. */
  z.object({
    type: z.literal('start'),
    request: z.object({
      argv: z.array(z.string()),
      env: variables,
      defaults: variables.optional(),
      prefixes: variables.optional(),
    }),
    surroundings: z.object({
      controlDir: z.string(),
      config: z.string(),
      folders: z.array(z.string()),
      checkpoint: z.object({ dir: z.string(), files }).optional(),
    }),
  }),
  z.object({ type: z.literal('answer'), number: z.int(), dir: z.string() }),
  /** Answered by `files`, unless the command exits first. */
  z.object({ type: z.literal('list'), dir: z.string() }),
  z.object({ type: z.literal('kill'), signal: z.enum(['SIGTERM', 'SIGKILL', 'SIGABRT']) }),
]);
export type PeerOrder = z.output<typeof peerOrderSchema>;

export const peerNoticeSchema = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('exited'),
    exit: z.object({
      code: z.int().optional(),
      signal: z.string().optional(),
      error: z.string().optional(),
      outOfMemory: z.boolean().optional(),
      unseen: z.string().optional(),
    }),
  }),
  z.object({ type: z.literal('files'), files }),
  /** Its pod has got SIGTERM. The command runs on, so that the trial can still save. */
  z.object({ type: z.literal('draining') }),
]);
export type PeerNotice = z.output<typeof peerNoticeSchema>;
