import { existsSync, readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";

const PAGES = ["README.md", "CONTRIBUTING.md", "python/README.md"].concat(
  readdirSync("docs").flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : [])),
);

const proseOf = (page) => readFileSync(page, "utf8").replace(/^```.*?^```/gms, "");
const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
const linksOf = (page) =>
  [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, path, anchor]) => ({
    page,
    target: path ? posix.join(posix.dirname(page), path) : page,
    anchor,
  }));

test("every link of the manual leads to a file, and to a heading in it", () => {
  const links = PAGES.flatMap(linksOf);
  expect(links.length).toBeGreaterThan(PAGES.length);
  expect(
    links.filter(({ target, anchor }) => !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor))),
  ).toEqual([]);
});

test("the README leads to every page", () => {
  const linked = linksOf("README.md").map(({ target }) => target);
  expect(PAGES.filter((page) => !linked.includes(page))).toEqual(["README.md"]);
});
