import { type Diagnostic, formatDiagnostic } from "../procedure/diagnostics.js";
import type { Aim, Path } from "../procedure/document.js";
import type { Procedure } from "../procedure/model.js";

/** An error is certain to break a run. A warning may be meant. A hint is no fault, and is kept apart from those. */
export type Severity = "error" | "warning" | "hint";

export interface Finding extends Diagnostic {
  severity: Severity;
  /** The shortest sequence of an agent's moves that shows it. */
  steps?: string[];
}

export interface Said {
  message: string;
  fix: string;
  steps?: string[];
  aim?: Aim;
}

/** What is found in one file, less what its comments silence. */
export class Findings {
  readonly all: Finding[] = [];
  private readonly lines: string[];

  constructor(readonly procedure: Procedure) {
    this.lines = procedure.file.text.split("\n");
  }

  add(severity: Severity, code: string, path: Path, { aim, ...said }: Said): void {
    this.keep({ severity, code, at: this.procedure.file.locate(path, aim), ...said });
  }

  keep(finding: Finding): void {
    const { code, at, message } = finding;
    const known = this.all.some(
      (other) => other.code === code && other.at.line === at.line && other.message === message,
    );
    if (!known && !this.silenced(at.line).includes(code)) this.all.push(finding);
  }

  /** The codes after `# pawl-ignore`, on the line itself or in the comments right above it. */
  private silenced(line: number): string[] {
    let first = line - 1;
    while (/^\s*#/.test(this.lines[first - 1] ?? "")) first--;
    return this.lines
      .slice(first, line)
      .flatMap((text) => /#\s*pawl-ignore:?\s+([a-z-]+(?:,\s*[a-z-]+)*)/.exec(text)?.[1]?.split(/,\s*/) ?? []);
  }
}

export function formatFinding(finding: Finding): string {
  const { severity, message, steps = [] } = finding;
  const shown = steps.length > 0 ? `\n  shown by: ${steps.join(" → ")}` : "";
  return formatDiagnostic({ ...finding, message: `${severity}: ${message}` }) + shown;
}
