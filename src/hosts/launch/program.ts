import { findProgram } from "../../process/programs.js";
import { parseAgent } from "../../protocol/agent-name.js";
import { InputError } from "../../protocol/errors.js";
import type { Launch } from "../../protocol/events.js";
import type { Env } from "../../protocol/operator.js";
import type { HostFacts } from "../facts.js";
import { unknownVersion, versionProblem } from "../versions.js";
import { versionOf } from "./version.js";

/** The host's program: `bin` if it is given, or the one on the PATH. */
export function findHost(host: HostFacts, bin: string | undefined, env: Env): string | undefined {
  const found = findProgram(bin ?? host.name, { cwd: process.cwd(), env });
  if (!found && bin !== undefined) throw new InputError(`${bin} is not a program that can be run. ${advice(host)}`);
  return found;
}

function advice(host: HostFacts): string {
  return `Install ${host.title}, name it with --agent-bin PATH, or choose --agent PROVIDER/MODEL.`;
}

/** A host's program, as `pawl run` starts it. Its version is asked for once, however many contexts follow. */
export class HostProgram {
  private warned = false;

  private constructor(
    readonly host: HostFacts,
    readonly bin: string,
    /** The user's arguments, which go after Pawl's. */
    readonly args: string[],
    private readonly asked: string | undefined,
  ) {}

  /** Throws an InputError if it is missing, or `pawl run` can't use its version. */
  static async of(host: HostFacts, launch: Launch, env: Env): Promise<HostProgram> {
    const bin = findHost(host, launch.bin, env);
    if (!bin) throw new InputError(`${host.name} is not on the PATH. ${advice(host)}`);
    const version = await versionOf(host, bin, env);
    const problem = versionProblem(host, version, "run");
    if (problem) throw new InputError(`${problem}, or name another copy than ${bin} with --agent-bin.`);
    return new HostProgram(host, bin, withModel(launch), version);
  }

  /**
   * Why a context that has just started must be ended, if it must. `told` is the version that it gave as it started,
   * which a wrapper can't hide and an earlier check can't vouch for.
   */
  atStart(told: string | undefined, say: (text: string) => void): string | undefined {
    if ((told ?? this.asked) === undefined && !this.warned) {
      this.warned = true;
      say(unknownVersion(this.host, this.bin, "run"));
    }
    return versionProblem(this.host, told, "run");
  }
}

/** The user's arguments, with the model of `HOST:MODEL` in place of any that they name. */
function withModel({ agent, args }: Launch): string[] {
  const { model } = parseAgent(agent);
  if (model === undefined) return args;
  return [`--model=${model}`, ...args.filter((_, i) => !belongsTo(/^(-m|--model)$/, args, i))];
}

/** Whether the argument at `index` is such a flag, or its value. */
export function belongsTo(flag: RegExp, args: string[], index: number): boolean {
  return flag.test(args[index]?.split("=")[0] ?? "") || flag.test(args[index - 1] ?? "");
}
