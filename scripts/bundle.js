import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "rolldown";

/**
 * Replaces each program in dist with a bundle. Node spends more time finding and opening several hundred modules than
 * running them. The library stays as the compiler wrote it.
 */
const PROGRAMS = [
  "cli/main",
  "cli/hook",
  "cli/host-server",
  "cli/status-line",
  "daemon/main",
  "runtime/evaluator/main",
];

const PROVIDERS = /^(@ai-sdk\/(amazon-bedrock|google-vertex|azure)|@aws-sdk\/|@openrouter\/|google-auth-library)/;

/** An `import` of one of Node's modules loads every part of it, where this loads the parts that are used. */
const lazyBuiltIns = {
  name: "lazy-built-ins",
  renderChunk: (code) =>
    code.replace(
      /^import (\{.*\}) from ("node:.*");$/gm,
      (_, names, id) => `const ${names.replaceAll(" as ", ": ")} = process.getBuiltinModule(${id});`,
    ),
};

/** Commander loads `node:child_process` for a kind of subcommand that Pawl doesn't have. */
const noChildProcess = {
  name: "no-child-process",
  transform: (code, id) =>
    /commander[/\\]lib[/\\]command\.js$/.test(id) ? code.replace("require('node:child_process')", "undefined") : null,
};

const { output } = await build({
  input: Object.fromEntries(PROGRAMS.map((name) => [name, `dist/${name}.js`])),
  platform: "node",
  // One is native, and the others are seldom loaded.
  external: [/^libsql$/, /^@opentelemetry\//, /^read-excel-file/, /^jsonc-parser$/, /^@pydantic\//, PROVIDERS],
  plugins: [lazyBuiltIns, noChildProcess],
  output: {
    comments: false,
    dir: "dist",
    chunkFileNames: "bundle/[name]-[hash].js",
    codeSplitting: {
      groups: [
        {
          name: "base",
          test: /dist[/\\](protocol[/\\](?!fleet|agent-schemas)|client[/\\](daemon|post|operator)|views[/\\]terminal[/\\](status|text))/,
          priority: 1,
        },
        { name: "cli", test: /node_modules[/\\]commander[/\\]|dist[/\\]cli[/\\](common|status)\.js/ },
        { name: "engine", test: /dist[/\\](engine|procedure)[/\\](?!layout)/ },
      ],
    },
  },
});

const modules = output.flatMap(({ moduleIds = [] }) => moduleIds.map((id) => id.replaceAll("\\", "/")));
const folders = new Set(modules.flatMap((id) => /^.*\/node_modules\/(?:@[^/]+\/)?[^/]+/.exec(id) ?? []));
const notices = [...folders].sort().map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  return [`# ${name} ${version} (${license})`, ...files.map((file) => readFileSync(`${folder}/${file}`, "utf8"))];
});
writeFileSync("dist/bundle/LICENSES.md", notices.flat().join("\n\n"));
