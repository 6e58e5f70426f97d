import type { JsonObject } from "../protocol/json.js";
import type { Env } from "../protocol/operator.js";
import type { BuiltInTool } from "../protocol/tools.js";
import type { Gap } from "./guarantees.js";
import type { Viewer } from "./visibility.js";

/** `pawl run` gives a host other hooks and flags than `pawl install` does. */
export type Use = "run" | "install";

/** What shared code may know of a host. Every command and hook loads these, so they import next to nothing. */
export interface HostFacts {
  /** Its name in `--agent`, and its program's. */
  name: string;
  title: string;
  /** Where it falls short of Pawl's promises. */
  gaps: Gap[];

  npmPackage: string;
  /** Its own command that updates it, if it has one. */
  update?: string;
  /** Finds its version among other output. `VERSION` stands for the number. */
  versionLine: RegExp;
  /** The oldest versions on which a forbidden call was seen to be refused, with the daemon up and with it dead. */
  oldest: Record<Use, string>;
  /** What an older one is known to do. */
  risk?: Partial<Record<Use, string>>;
  /** The first version that Pawl can't hold, and why not. */
  ceiling?: { version: string; why: string };
  /** The version that the conformance suite runs. */
  tested: string;

  /** The folder of its own settings for this user. */
  settingsFolder(home: string, env: Env): string;
  /** The file there that holds its hooks. */
  hookFile: string;
  /** Its names for the events that gate a call, gate the end of the turn, and take a prompt. */
  events: { tool: string; stop: string; prompt: string; installed: string[] };
  /** Its hooks may be posted straight to the daemon, where their address names no agent. */
  httpHooks?: true;
  /** Whether a hook can end its context between two requests. */
  haltsOnHook?: true;
  /** It can be started ahead of its work, and wait for its prompt. */
  waitsForPrompt?: true;
  /** It says what its tokens cost. */
  reportsCost?: true;
  /** A hook of its may be a program and `args`, in place of shell text. */
  hooksTakeArgs?: true;
  windowsShell: "bash" | "powershell";
  /** What to try when its hooks don't run under `pawl run`. */
  hookAdvice: string;

  /** What a person types to give Pawl a command, and to start a procedure. */
  typed: { command: string; start: string };
  /** A prompt as the person typed it, where the host adds to it. */
  ownPrompt?(prompt: string): string;
  /** A refused stop comes back as a prompt, for which its adapter's output is `{ echo: true }`. */
  echoesRefusals?: true;
  /** Its installed hooks can count tokens. */
  countsTokens: boolean;

  /** Its own tools, by Pawl's name for them. */
  tools: Partial<Record<BuiltInTool, string[]>>;
  viewer: Viewer;
  mcp: {
    /** The key of a call's `_meta` that holds the id which its hooks also see. */
    callId?: string;
    /** What the gateway adds to each tool's `_meta` for it. */
    toolMeta?: JsonObject;
    /** The built-in tools that it lacks, which Pawl's MCP server gives it. */
    fallbackTools?: BuiltInTool[];
    /** A call's arguments, less those that the host has added. */
    ownArgs?(args: JsonObject): JsonObject;
    /** It reports a server that offers nothing at all as broken. */
    needsPrompt?: true;
  };
}

/** How a person gives Pawl a command in this host's conversation. */
export function typedIn({ typed }: HostFacts, command: string): string {
  return `${typed.command} ${command}`;
}
