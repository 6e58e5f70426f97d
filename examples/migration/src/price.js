import { log } from "./log.js";

export function price(cents) {
  if (cents < 0) log.warn("a negative price");
  return (cents / 100).toFixed(2);
}
