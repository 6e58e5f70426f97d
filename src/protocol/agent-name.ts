/** An agent as `--agent` names it: `HOST`, `HOST:MODEL` or `PROVIDER/MODEL`. */
export interface AgentName {
  host?: string;
  provider?: string;
  model?: string;
}

export function parseAgent(name: string): AgentName {
  const [, first = "", mark, model] = /^([^/:]*)(?:([/:])(.*))?$/s.exec(name) ?? [];
  return mark === "/" ? { provider: first, model } : { host: first, model };
}
