import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { as, service } from "../desk/support.js";
import { CHROMIUM, launchBrowser } from "../page/browser.js";
import { EVENTUALLY, scene } from "../support/scene.js";
import { sized } from "../support/size.js";

/** The model is scripted, so this tests the mechanism and says nothing about real models. It needs PAWL_FULL_SIZE. */

const PROCEDURE = `pawl: 1
name: migrate
items: { from: items.csv, types: { lines: number } }
params: { max_lines: 500 }
retries: 0
limits: { item: { refusals: 1, stops: 1 } }
states:
  migrate:
    do: Migrate {{item.path}}.
    allow: [{ edit: ["{{item.path}}"] }]
    next:
      - on: stop
        to: done
        require:
          - that: item.lines <= params.max_lines
          - command: sh check.sh
          - changes: { protect: check.sh }
  done: { end: done }
`;
const CHECK = `read -r text < "$PAWL_KEY"
[ "$text" = migrated ] && exit
echo "> tsc --noEmit"
echo "$PAWL_KEY($$,7): error TS2339: Property '$text' does not exist on type 'Wrapper'."
exit 2
`;
const NUMBERS = Array.from({ length: 300 }, (_, i) => i);
const pathOf = (i) => `packages/billing/src/components/Invoice${i}.test.tsx`;
/** 22 have a snapshot to update, 12 are too hard for the small model, and 6 are long. */
const troubleOf = (i) => (i % 14 === 3 ? "snapshot" : i % 26 === 0 ? "hard" : i % 50 === 12 ? "long" : undefined);

function script({ body, all, first, latest }) {
  const i = Number(/Invoice(\d+)/.exec(all)[1]);
  if (body.model === "missing") return { status: 404, text: "no such model" };
  const snapshot = ["edit", { path: `snapshots/${i}.snap`, content: "new" }];
  const content = troubleOf(i) === "hard" && body.model === "small" ? `dive${i}` : "migrated";
  const edit = ["edit", { path: pathOf(i), content: `${content}\n` }];
  if (first) return { text: "I'll rewrite it.", calls: troubleOf(i) === "snapshot" ? [edit, snapshot] : [edit] };
  return latest.includes("is outside what edit")
    ? { text: "The snapshot must change too.", calls: [snapshot] }
    : { text: "Done." };
}

test.runIf(sized(false, CHROMIUM || process.env.CI))(
  "40 of 300 items fail for three causes, which are found and mended on the page and in the terminal",
  { timeout: 400_000 },
  async () => {
    const box = await scene({
      script,
      files: {
        ...Object.fromEntries(NUMBERS.map((i) => [pathOf(i), "enzyme\n"])),
        "items.csv": `path,lines\n${NUMBERS.map((i) => `${pathOf(i)},${troubleOf(i) === "long" ? 600 + i : 90}`).join("\n")}`,
        "procedure.yaml": PROCEDURE,
        "check.sh": CHECK,
      },
    });
    const night = await box.pawl("run", "--agent", "ollama/small", "--base-url", `${box.model.url}/v1`);
    expect(night.out).toContain("The 40 failed items have 3 causes:");
    expect(night.out.match(/^\d+ × .*/gm)).toEqual([
      "22 × … is outside what edit may touch here (…)",
      "12 × …(…): error TS2339: Property … does not exist on type 'Wrapper'.",
      "6 × `item.lines <= params.max_lines` is false",
    ]);
    const edit = (from, to) => box.write({ "procedure.yaml": box.read("procedure.yaml").replace(from, to) });
    const counts = async () => (await box.json("status")).counts;
    const runner = service(box, "resume", "--follow");

    const browser = await launchBrowser();
    onTestFinished(() => browser.close());
    const page = await browser.newPage();
    page.setDefaultTimeout(EVENTUALLY.timeout);
    const shows = (selector, text) =>
      expect.poll(() => page.locator(selector).allTextContents().then(String), EVENTUALLY).toContain(text);
    const press = (name) => page.getByRole("button", { name, disabled: false }).first().press("Enter");
    await page.goto((await box.json("ui")).url);
    await shows(".causes .size", "22,12,6");
    await page
      .getByRole("link", { name: pathOf(3) })
      .first()
      .click();
    await shows(".patch .added", "+migrated");
    await press("Why?");
    await shows(".explained", 'procedure.yaml:10allow: [{ edit: ["{{item.path}}"] }]');
    await shows(".explained", "The snapshot must change too.");
    await press("Save as a scenario");
    await shows(".explained", "Added to");
    expect((await box.pawl("test")).out).toContain("1 passed, 0 failed");

    await page.getByRole("link", { name: "procedure", exact: true }).click();
    await shows(".rules", "migrate: the tools that it allows");
    edit('"{{item.path}}"]', '"{{item.path}}", "snapshots/**"');
    await press("Try the edited file");
    await shows(".amend [role=alert]", "procedure.yaml:10");
    edit('"snapshots/**"', '"snapshots/*"]');
    await press("Try the edited file");
    await shows(".would-admitted .size", "44");
    edit("snapshots/*", "snapshots/**");
    await press("Amend the run");
    await shows(".amend [role=alert]", "has changed since that dry run");
    await press("Try the edited file");
    await shows(".amend .patch", "snapshots/**");
    expect(await page.locator(".amend [role=alert]").count()).toBe(0);
    await press("Amend the run");
    await shows(".amend", "now follows revision 2");
    await page.getByRole("link", { name: "overview" }).click();
    await page.locator(".cause summary").first().click();
    await page.getByLabel("Advice").first().fill("Update its snapshot.");
    await press("Retry 22 items");
    await shows(".progress", "282 of 300 done");
    await shows(".analysis", "18 failed items, 2 causes");
    expect(box.model.requests.at(-1).latest + box.model.requests.at(-2).latest).toContain("Update its snapshot.");
    await runner.stop();

    const [hard, long] = (await box.json("status")).failures.causes;
    expect((await box.pawl("diff", hard.sample.key)).out).toContain("+dive0");
    expect((await box.pawl("why", long.sample.key)).out).toMatch(
      /15 \| - that: item.lines.*item.lines {2}→ {2}612.*Done\./s,
    );
    expect((await box.pawl("rules")).out).toMatch(/^24 +0 of 12 +12 +[\d,]+ +migrate → done: passes: sh check.sh/m);
    edit("max_lines: 500", "max_lines: 1000");
    // The check was never run for these, so the dry run can't say that they would have passed it.
    expect((await box.pawl("amend", "--dry-run")).out).toMatch(/can't tell.*\n {2}12 × ending the turn/);
    expect((await box.json("status")).revision).toBe(2);
    await box.pawl("amend");
    expect((await box.json("retry", "--cause", long.id)).retried).toHaveLength(6);

    const { token } = await box.json("user", "add", "approver", "--role", "approver");
    const strong = ["retry", "--cause", hard.id, "--agent"];
    expect((await as(box, token, ...strong, "ollama/large")).err).toContain("only the operator may choose");
    expect((await box.pawl(...strong, "nobody")).err).toContain('unknown agent "nobody"');
    await box.pawl("resume");
    await box.pawl(...strong, "ollama/missing");
    await box.pawl("resume");
    const { causes } = (await box.json("status")).failures;
    expect(causes).toMatchObject([{ count: 5, error: expect.stringContaining("no such model") }]);
    // The run has stopped after five failures, and the other seven still wait for that model.
    expect((await box.json("retry", "--cause", causes[0].id, "--agent", "ollama/large")).retried).toHaveLength(12);
    expect((await box.pawl("resume")).code).toBe(0);
    expect(await counts()).toMatchObject({ done: 300 });
    expect(readFileSync(join(box.work, pathOf(0)), "utf8")).toBe("migrated\n");
  },
);
