import { createServer } from "node:http";
import Database from "libsql";

/** The floor for a logged request: it reads JSON, appends it to SQLite as the store would, and answers. */
const database = new Database(process.argv[2]);
database.exec(
  "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; CREATE TABLE log (seq INTEGER PRIMARY KEY, body TEXT)",
);
const append = database.prepare("INSERT INTO log VALUES (NULL, ?)");

const server = createServer({ keepAliveTimeout: 600_000, noDelay: true }, (request, response) => {
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", () => {
    append.run([JSON.stringify(JSON.parse(Buffer.concat(chunks)))]);
    response
      .setHeader("content-type", "application/json")
      .end('{"ok":true,"message":"","item":"item-0","state":"look"}');
  });
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
