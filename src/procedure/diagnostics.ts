import { InputError } from "../protocol/errors.js";

export interface Location {
  file: string;
  line: number;
  column: number;
}

export interface Diagnostic {
  code: string;
  at: Location;
  message: string;
  fix: string;
}

export function formatDiagnostic({ at, code, message, fix }: Diagnostic): string {
  return `${at.file}:${at.line}:${at.column}: ${message} [${code}]\n  fix: ${fix}`;
}

export class ProcedureError extends InputError {
  constructor(readonly diagnostics: readonly Diagnostic[]) {
    const inOrder = diagnostics.toSorted((a, b) => a.at.line - b.at.line || a.at.column - b.at.column);
    super([...new Set(inOrder.map(formatDiagnostic))].join("\n"));
  }
}
