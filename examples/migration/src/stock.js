import { log } from "./log.js";

export function take(count, wanted) {
  if (wanted > count) log.warn("not enough stock");
  return Math.max(0, count - wanted);
}
