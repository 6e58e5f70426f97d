export { attachRun, openRun, resumeRun } from "./run.js";
export type {
  AttachedRun,
  AttachOptions,
  Context,
  ItemResult,
  OpenOptions,
  ResumeOptions,
  Run,
  RunStatus,
} from "./types.js";
export { ToolError } from "./types.js";
