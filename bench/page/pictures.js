import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { post } from "../../dist/client/post.js";
import { launchBrowser } from "../../test/page/browser.js";
import { sandbox } from "../../test/support/sandbox.js";
import { PROCEDURE, refunds, review } from "./batch.js";

/** node bench/page/pictures.js FOLDER: every view of a made-up run, light and dark, wide and narrow. */

const [ITEMS, WORKED] = [600, 420];
const LOOKS = { wide: { width: 1200, height: 760 }, narrow: { width: 390, height: 760 } };

const box = sandbox({ "procedure.yaml": PROCEDURE, "refunds.csv": refunds(ITEMS) });
const browser = await launchBrowser();
try {
  const { run, url, token } = await box.json("start");
  const send = (route, body) => post(`${url}/${route}`, token, { agent: "agent", ...body });
  let { item } = await send("brief");
  for (let i = 0; i < WORKED && item !== null; i++) item = await review(send, item, (i / WORKED) ** 2 * 0.8);
  const failed = (await box.json("results")).find(({ status }) => status === "failed");
  await box.pawl("ui", "--export", "report.html");
  const address = (await box.json("ui")).url;
  const at = (path) => `${address.split("#")[0]}#/${path}`;
  const views = {
    overview: at(`runs/${run}/overview`),
    item: at(`runs/${run}/items?refused=true&key=${failed.key}`),
    inbox: at(`runs/${run}/inbox`),
    runs: at(""),
    report: pathToFileURL(box.path("report.html")).href,
  };
  const page = await browser.newPage();
  await page.goto(address);
  for (const [view, target] of Object.entries(views)) {
    await page.goto(target);
    await page.waitForTimeout(1500);
    for (const [size, viewport] of Object.entries(LOOKS)) {
      await page.setViewportSize(viewport);
      for (const colorScheme of ["light", "dark"]) {
        await page.emulateMedia({ colorScheme });
        await page.screenshot({ path: join(process.argv[2] ?? ".", `${view}-${size}-${colorScheme}.png`) });
      }
    }
  }
} finally {
  await browser.close();
  await box.close();
}
