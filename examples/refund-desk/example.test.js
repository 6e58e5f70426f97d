import { request } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { freePort, listening, paid, post, service } from "../../test/desk/support.js";
import { CHROMIUM, launchBrowser } from "../../test/page/browser.js";
import { EVENTUALLY, scene } from "../../test/support/scene.js";

/** It refunds whatever is asked, and declines once it is refused. */
function script({ first, latest }) {
  const [, amount, order_id] = /asks for (\S+) back on order (\S+),/.exec(latest) ?? [];
  if (first) return { calls: [["refund", { order_id, amount: Number(amount) }]] };
  return latest.includes("Decline this request") ? { calls: [["pawl_advance", { on: "decline" }]] } : { text: "Done." };
}

test.skipIf(!CHROMIUM && !process.env.CI)(
  "requests arrive through a proxy, and two people approve from two browsers",
  async () => {
    const box = await scene({ example: "refund-desk", script });
    const requests = box.read("requests.json");
    box.write({ "requests.json": "[]" });
    const port = await freePort();
    const proxy = await listening((incoming, response) => {
      const { method, headers, url } = incoming;
      const pass = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
      incoming.pipe(
        request({ port, host: "127.0.0.1", method, headers, path: url.replace("/desk", "") }, pass).on("error", () =>
          response.destroy(),
        ),
      );
    });
    const url = `http://localhost:${proxy.port}/desk`;
    await box.pawl("daemon", "start", "--listen", `127.0.0.1:${port}`, "--public-url", url);
    const shop = await box.json("user", "add", "shop", "--role", "feeder");
    const people = await Promise.all(
      ["first", "second"].map((name) => box.json("user", "add", name, "--group", "finance")),
    );
    const runner = service(box, "run", "--follow", "--jobs", "2", "--agent", "anthropic/scripted");
    await expect.poll(async () => (await fetch(`${url}/health/refund-desk`)).status, EVENTUALLY).toBe(200);
    expect((await post(`${shop.url}/refund-desk`, shop.token, requests)).body).toEqual({
      added: 5,
      known: 0,
    });
    await expect.poll(async () => (await box.json("status")).counts, EVENTUALLY).toMatchObject({ done: 4, waiting: 1 });

    const browser = await launchBrowser();
    onTestFinished(() => browser.close());
    const [{ run }] = await box.json("inbox");
    for (const [i, person] of people.entries()) {
      const page = await (await browser.newContext()).newPage();
      await page.goto(person.url);
      await page.getByText(`as ${person.name}`).waitFor();
      await page.goto(`${url}/ui/#/runs/${run}/inbox`);
      await page
        .getByText(i === 0 ? "It needs 2 approvals from finance" : "Approved by first. It needs 1 more")
        .waitFor();
      expect(paid(box, "refund")).toEqual(["A-1001"]);
      await page.getByRole("button", { name: "Approve" }).click();
      await page.locator(".settled").waitFor();
    }
    await expect.poll(async () => (await box.json("status")).counts.done, EVENTUALLY).toBe(5);
    expect(paid(box, "refund")).toEqual(["A-1001", "A-1003"]);
    const results = (await box.json("results")).map(({ output }) => output);
    expect(results.map(({ outcome }) => outcome)).toEqual([
      "refunded",
      "declined",
      "refunded",
      "not found",
      "refunded",
    ]);
    expect(results[4].refund_id).toBe(results[0].refund_id);
    expect((await box.json("log")).filter(({ act }) => act === "approve").map(({ by }) => by)).toEqual([
      "first",
      "second",
    ]);
    expect(await runner.stop()).toMatchObject({ code: 0, err: expect.not.stringContaining("warning") });
    expect((await fetch(`${url}/health/refund-desk`)).status).toBe(503);
  },
);
