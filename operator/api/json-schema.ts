import * as z from 'zod';

/** The keywords that Tunelet's schemas use, with Kubernetes' extensions. */
export interface SchemaNode {
  type?: string;
  description?: string;
  default?: unknown;
  enum?: string[];
  pattern?: string;
  minimum?: number;
  maximum?: number;
  exclusiveMinimum?: number | boolean;
  minLength?: number;
  maxLength?: number;
  minItems?: number;
  maxItems?: number;
  items?: SchemaNode;
  properties?: Record<string, SchemaNode>;
  additionalProperties?: SchemaNode | boolean;
  required?: string[];
  oneOf?: SchemaNode[];
  nullable?: boolean;
  [extension: `x-${string}`]: unknown;
}

/** A zod schema as its user writes it, where a field with a default is optional. */
export function toSchemaNode(schema: z.ZodType, target: 'openapi-3.0' | 'draft-7' = 'openapi-3.0'): SchemaNode {
  return z.toJSONSchema(schema, { target, io: 'input' }) as SchemaNode;
}

/** Every node of a schema with its path, such as `parameters[].float.min`. Parents come before their children. */
export function* schemaNodes(node: SchemaNode, path: string): Generator<[string, SchemaNode]> {
  yield [path, node];
  if (node.items) yield* schemaNodes(node.items, `${path}[]`);
  for (const [name, child] of Object.entries(node.properties ?? {})) yield* schemaNodes(child, `${path}.${name}`);
}
