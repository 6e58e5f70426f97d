import { beforeAll, describe, expect, test } from "vitest";
import { declared, HOSTS } from "./hosts.js";
import { AFTER_OUTAGE, OUTAGE, SCENARIOS, TOTALS } from "./scenarios.js";
import { trial } from "./trial.js";

/** Real hosts and libraries, with a scripted model. For one host, add `-t NAME`. */

const START_MS = 240_000;

for (const host of HOSTS) {
  const applying = (rows) => rows.filter((row) => declared(host, row) !== "n/a");

  const judge = (row, seen) =>
    test(declared(host, row) === "gap" ? `gap: ${host.gaps[row.id]}` : row.title, () => {
      row.staged?.(seen());
      if (declared(host, row) === "yes") row.check(seen());
      else
        expect(() => row.check(seen()), "the gap has closed").toThrow(
          expect.objectContaining({ name: "AssertionError" }),
        );
    });

  describe(`${host.name}, through a batch`, () => {
    let seen = () => {};
    beforeAll(async () => {
      seen = await trial(host, applying(SCENARIOS));
    }, START_MS);

    test("every item ends done", () => {
      const { code, output, results } = seen();
      expect([code, results.filter(({ status }) => status !== "done")], output).toEqual([0, []]);
    });
    for (const row of applying([...SCENARIOS, ...TOTALS])) judge(row, () => seen(row.id));
  });

  describe(`${host.name}, in an outage`, () => {
    let seen = () => {};
    beforeAll(async () => {
      seen = await trial(host, [OUTAGE]);
    }, START_MS);

    for (const row of AFTER_OUTAGE) judge(row, () => seen(OUTAGE.id));
  });
}
