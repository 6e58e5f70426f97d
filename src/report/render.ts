import type { Renderer } from "../protocol/page.js";

/** Reports and SVG are drawn by the page's own components, which are built apart from this code. */
export function loadRenderer(): Promise<Renderer> {
  return import(new URL("../../dist/web/render.js", import.meta.url).href);
}
