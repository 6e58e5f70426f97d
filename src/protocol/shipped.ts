import { fileURLToPath } from "node:url";

/** The path of a file of this package. This module lies two folders down, in the sources and in a bundle alike. */
export function shipped(path: string): string {
  return fileURLToPath(new URL(`../../${path}`, import.meta.url));
}
