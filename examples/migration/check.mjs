import { readdirSync, readFileSync } from "node:fs";

// With --list, prints the files that still use the old calls. Otherwise fails if any named file does, or won't load.
const all = readdirSync("src").map((name) => `src/${name}`);
const isOld = (file) => /log\.(info|warn)\(/.test(readFileSync(file, "utf8"));
const named = process.argv.slice(2);

if (named[0] === "--list") {
  console.log(JSON.stringify(all.filter(isOld)));
} else {
  for (const file of named.length > 0 ? named : all) {
    await import(`./${file}`);
    if (isOld(file)) throw new Error(`${file} still calls log.info or log.warn`);
  }
}
