import { log } from "./log.js";
import { price } from "./price.js";

export function total(lines) {
  log.info("adding up a cart");
  return price(lines.reduce((sum, line) => sum + line.cents, 0));
}
