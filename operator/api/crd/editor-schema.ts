import * as z from 'zod';
import { type SchemaNode, toSchemaNode } from '../json-schema.ts';
import { LIMITS } from '../limits.ts';
import { API_VERSION } from '../names.ts';
import { objectName } from '../object-name.ts';
import { specSchema } from '../spec.ts';
import { EXACTLY_ONE, oneOfRequired } from './spec-rules.ts';
import { nodeAt } from './structural.ts';

/** A JSON Schema of an Experiment file, for editors. */
export function editorSchema(): SchemaNode {
  const file = z.strictObject({
    apiVersion: z.literal(API_VERSION),
    kind: z.literal('Experiment'),
    metadata: z.looseObject({ name: objectName(LIMITS.experimentName) }),
    spec: specSchema,
    status: z.looseObject({}).optional(),
  });
  const schema = toSchemaNode(file.meta({ title: 'Tunelet Experiment' }), 'draft-7');
  for (const [path, members] of Object.entries(EXACTLY_ONE)) {
    nodeAt(schema.properties?.spec ?? {}, path).oneOf = oneOfRequired(members);
  }
  return schema;
}
