export async function attend(_: unknown): Promise<Record<string, never>> {
  return {};
}
