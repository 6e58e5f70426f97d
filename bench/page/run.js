import { setTimeout as sleep } from "node:timers/promises";
import { post } from "../../dist/client/post.js";
import { launchBrowser } from "../../test/page/browser.js";
import { sandbox } from "../../test/support/sandbox.js";
import { median, timed } from "../speed/support.js";
import { PROCEDURE, refunds, review } from "./batch.js";

/** How a run of 100,000 items opens and scrolls, and what an open page costs the gate. */

const [ITEMS, WORKED] = [100_000, 3000];
const [ROUNDS, ROUND_MS, FRAMES] = [10, 3000, 240];

const box = sandbox({ "procedure.yaml": PROCEDURE, "refunds.csv": refunds(ITEMS) });
const browser = await launchBrowser();
try {
  const { url, token } = await box.json("start");
  let gate = [];
  const send = (route, body) =>
    timed(route === "before" ? gate : [], () => post(`${url}/${route}`, token, { agent: "bench", ...body }));
  let { item } = await send("brief");
  const work = async () => {
    item = await review(send, item, 0.1);
    if (item !== null) return;
    await box.pawl("resume");
    ({ item } = await send("brief"));
  };
  for (let i = 0; i < WORKED; i++) await work();

  const address = (await box.json("ui")).url;
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  const opening = [];
  await timed(opening, () => page.goto(address).then(() => page.waitForSelector(".diagram")));
  await timed(opening, () => page.click(".tabs a:nth-child(2)").then(() => page.waitForSelector(".row .name")));
  console.log(
    `The overview shows after ${opening[0].toFixed(0)} ms, and the list after ${opening[1].toFixed(0)} ms more.`,
  );

  for (const [name, rows] of [
    ["3 rows", 3],
    ["the whole list in 4 s", ITEMS / FRAMES],
  ]) {
    const gaps = await page.evaluate(
      async ([frames, pixels]) => {
        const list = document.querySelector(".list");
        const times = [];
        for (let i = 0; i <= frames; i++) {
          list.scrollTop = i * pixels;
          times.push(await new Promise(requestAnimationFrame));
        }
        return times.slice(1).map((time, i) => time - times[i]);
      },
      [FRAMES, rows * 44],
    );
    const late = gaps.filter((gap) => gap > 50).length;
    console.log(
      `Scrolling by ${name}: a median frame of ${median(gaps).toFixed(1)} ms, ${late} of ${FRAMES} over 50 ms.`,
    );
  }

  const times = { closed: [], open: [] };
  for (let round = 0; round < ROUNDS; round++) {
    for (const name of round % 2 ? ["open", "closed"] : ["closed", "open"]) {
      await page.goto("about:blank");
      if (name === "open") await page.goto(address).then(() => page.waitForSelector(".diagram"));
      await sleep(500);
      gate = times[name];
      for (const until = performance.now() + ROUND_MS; performance.now() < until; ) await work();
    }
  }
  const mean = (list) => list.reduce((sum, time) => sum + time) / list.length;
  for (const average of [median, mean]) {
    const [open, closed] = [average(times.open), average(times.closed)];
    console.log(
      `The gate's ${average.name} is ${open.toFixed(3)} ms with the page open, and ${closed.toFixed(3)} ms without: ${(open / closed).toFixed(2)} times.`,
    );
  }
} finally {
  await browser.close();
  await box.close();
}
