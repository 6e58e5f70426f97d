import { beforeAll, describe, expect, test } from "vitest";
import { sized } from "../support/size.js";
import { declared, HOSTS } from "./hosts.js";
import { AFTER_OUTAGE, OUTAGE, SCENARIOS, TOTALS } from "./scenarios.js";
import { trial } from "./trial.js";

/** Real hosts and libraries, with a scripted model. For one host, add `-t NAME`. */

const START_MS = 240_000;

for (const host of HOSTS.filter(({ slow }) => sized(!slow, true))) {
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

  const batch = applying(SCENARIOS);

  describe(host.name, () => {
    let [whole, outage] = [() => {}, () => {}];
    beforeAll(async () => {
      whole = await trial(host, host.oneRun ? [...batch, OUTAGE] : batch);
      outage = host.oneRun ? whole : await trial(host, [OUTAGE]);
    }, 2 * START_MS);

    test("every item ends done", () => {
      const { code, output, results } = whole();
      expect(
        results.filter(({ key, status }) => key !== OUTAGE.id && status !== "done"),
        output,
      ).toEqual([]);
      if (!host.oneRun) expect(code, output).toBe(0);
    });
    for (const row of [...batch, ...applying(TOTALS)]) judge(row, () => whole(row.id));
    for (const row of AFTER_OUTAGE) judge(row, () => outage(OUTAGE.id));
  });
}
