import { readFileSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { runCommand } from "../../process/command.js";
import { readShim } from "../../process/windows/npm-shim.js";
import type { Env } from "../../protocol/operator.js";
import type { HostFacts } from "../facts.js";
import { readVersion } from "../versions.js";

const VERSION_SECONDS = 15;

/** Undefined if the program doesn't say. */
export async function versionOf(host: HostFacts, bin: string, env: Env): Promise<string | undefined> {
  const packaged = packageVersion(host, bin);
  if (packaged) return packaged;
  const options = { cwd: process.cwd(), env, seconds: VERSION_SECONDS };
  const said = await runCommand([bin, "--version"], options).catch(() => undefined);
  return said && (readVersion(host, said.stdout) ?? readVersion(host, said.stderr));
}

/** A host that Node runs may take seconds to print its version, and npm has written it down beside the script. */
function packageVersion(host: HostFacts, bin: string): string | undefined {
  try {
    const script = readShim(bin)?.target ?? realpathSync(bin);
    const { name, version } = JSON.parse(readFileSync(join(dirname(script), "../package.json"), "utf8"));
    return script.endsWith(".js") && name === host.npmPackage ? readVersion(host, String(version)) : undefined;
  } catch {
    return undefined;
  }
}
