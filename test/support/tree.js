import { writeFileSync } from "node:fs";
/** Gives the sandbox's user a git identity. */
export function identify(box) {
  writeFileSync(join(box.env.HOME, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n");
}
