import { join } from 'node:path';
import * as z from 'zod';

// The record is a copy of an Experiment and its Trials in the experiment's folder. Sidecars write it for the operator.

export const recordDir = (root: string): string => join(root, 'record');

/** Kubernetes stores no larger object. */
export const MAX_ENTRY_BYTES = 1.5 * 1024 * 1024;
/** The most that one order or answer carries, unless a single entry is larger. */
export const BATCH_BYTES = 512 * 1024;

const number = z.int().min(0).max(1_000_000);
const name = z.string().regex(/^[a-z0-9][-a-z0-9.]{0,252}$/);

/** One state of one object. Of the entries for a key, that with the highest term, `version` and `time` counts. */
export const entrySchema = z.object({
  key: z.union([z.literal('experiment'), number]),
  /** The object's resourceVersion. */
  version: z.string().regex(/^\d{0,32}$/),
  time: z.number(),
  /** Null for a Trial that was deleted. */
  object: z.looseObject({}).nullable(),
});
export type Entry = z.output<typeof entrySchema>;

/** The Experiment that may write to a folder. `term` counts the takeovers. */
export const folderOwnerSchema = z.object({ term: number, uid: name, name, namespace: name });
export type FolderOwner = z.output<typeof folderOwnerSchema>;

export const folderOrderSchema = z.object({
  type: z.literal('folder'),
  id: z.string(),
  root: z.string(),
  experiment: z.object({ name: z.string(), namespace: z.string(), uid: z.string() }),
  request: z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('write'), entries: z.array(entrySchema) }),
    z.object({ kind: z.literal('survey') }),
    /** Become the owner, unless another has taken that term. */
    z.object({ kind: z.literal('claim'), term: number }),
    /** The trials from that number on, as many as fit. */
    z.object({ kind: z.literal('read'), from: number }),
  ]),
});
export type FolderOrder = z.output<typeof folderOrderSchema>;

const foundTrial = z.object({
  number,
  /** Absent when the record does not have the trial. */
  object: entrySchema.shape.object.optional(),
  /** Its last attempt on the volume. `settled`: the final report of that attempt says how the trial ended. */
  last: z.object({ attempt: z.int().min(0), settled: z.boolean() }).optional(),
});
export type FoundTrial = z.output<typeof foundTrial>;

/** Comes with the `taskDone` of a folder order. */
export const folderAnswerSchema = z.object({
  owner: folderOwnerSchema.optional(),
  /** Absent when there is no such folder. */
  survey: z
    .object({
      experiment: z.looseObject({}).optional(),
      /** A pod of another experiment has left a heartbeat. It may have died since. */
      beating: z.boolean(),
      /** Changes while another experiment uses the folder. */
      activity: z.string().max(64),
      /** With no change for this long, nothing uses it. */
      quietSeconds: z.number().min(0).max(600),
    })
    .optional(),
  trials: z.array(foundTrial).max(1000).optional(),
});
export type FolderAnswer = z.output<typeof folderAnswerSchema>;

/** The id of the `taskDone` that a sidecar sends unasked, for as long as another experiment owns its folder. */
export const FOLDER_LOST = 'folder-lost';
