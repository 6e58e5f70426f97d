import { expect, test } from "vitest";
import { Servers } from "../../src/mcp/upstream/servers.js";

const idOf = (spec, env = {}, directory = "examples/refund-desk") =>
  new Servers({ s: spec }, directory, () => env).idOf("s");
const LOCAL = { command: "node", args: ["server.mjs"] };
// biome-ignore lint/suspicious/noTemplateCurlyInString: a procedure names variables so
const REMOTE = { url: "${SHOP_URL}", headers: { Authorization: "Bearer ${SHOP_TOKEN}" } };
const LIVE = { SHOP_URL: "https://shop.example", SHOP_TOKEN: "first-k3y-0001" };

test("a server is another with another program, address or setting", () => {
  const ids = [
    idOf(LOCAL),
    idOf(LOCAL, {}, "examples/refund-review"),
    idOf({ ...LOCAL, env: { STAGE: "test" } }),
    idOf(REMOTE, LIVE),
    idOf(REMOTE, { ...LIVE, SHOP_URL: "https://staging.example" }),
  ];
  expect(new Set(ids).size).toBe(ids.length);
});

test("it is the same by another path, and with a rotated secret", () => {
  expect(idOf({ ...LOCAL, args: ["refund-desk/server.mjs"] }, {}, "examples")).toBe(idOf(LOCAL));
  expect(idOf(REMOTE, { ...LIVE, SHOP_TOKEN: "second-k3y-0002" })).toBe(idOf(REMOTE, LIVE));
});
