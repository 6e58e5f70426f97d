import { z } from "zod";

/** The pieces of which the shape of a procedure file is made. */

/** An unknown key's issue carries the known keys as its message, for the "did you mean". */
export function object<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  const known = Object.keys(shape).join(" ");
  return z.strictObject(shape, { error: (issue) => (issue.code === "unrecognized_keys" ? known : undefined) });
}

export const text = z.string().min(1);
export const scalar = z.union([z.string(), z.number(), z.boolean()]);
export const expression = scalar.describe("A CEL expression.");
export const template = z.string().describe("Text, which may hold {{expressions}}.");
export const names = z.union([text, z.array(text).min(1)]);
export const jsonSchema = z.record(z.string(), z.json()).describe("A JSON Schema.");
export const count = z.int().min(0);
export const amount = z.number().positive();
export const timeout = z.union([amount, text]).describe('Seconds, or a span such as "90s", "10m" or "2h".');
export const span = z.union([amount, text]).describe('Seconds, or a span such as "10m", "2h" or "30d".');
export const expressions = z.union([expression, z.array(expression).min(1)]);
export const otherwise = text.describe("The state that the item goes to if this fails.");
export const command = z
  .union([text, z.array(scalar).min(1)])
  .describe("Shell text, which gets values as PAWL_ITEM_* variables, or an argument vector, which may hold {{…}}.");

export const quote = names.describe("The sentences of the written procedure that this enforces.");
