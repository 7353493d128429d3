import type { z } from 'zod';
import { type SchemaNode, schemaNodes, toSchemaNode } from '../json-schema.ts';

const OPAQUE = 'x-kubernetes-preserve-unknown-fields';

/** A zod schema in the subset of OpenAPI that Kubernetes calls structural. */
export function structural(schema: z.ZodType): SchemaNode {
  const root = toSchemaNode(schema);
  for (const [, node] of schemaNodes(root, '')) {
    const values = node.additionalProperties;
    // Kubernetes prunes unknown fields, and kubectl refuses them, without being told to.
    if (values === false) delete node.additionalProperties;
    if (typeof values === 'object' && values.type === undefined) {
      delete node.additionalProperties;
      node[OPAQUE] = true;
    }
    if (node.type === undefined) Object.assign(node, { [OPAQUE]: true, nullable: true });
    if (node.maximum === Number.MAX_SAFE_INTEGER) delete node.maximum;
    if (node.minimum === Number.MIN_SAFE_INTEGER) delete node.minimum;
  }
  return root;
}

export function nodeAt(root: SchemaNode, path: string): SchemaNode {
  for (const [candidate, node] of schemaNodes(root, 'spec')) if (candidate === path) return node;
  throw new Error(`the schema has no field ${path}`);
}
