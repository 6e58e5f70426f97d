import { writeFileSync } from "node:fs";
import { procedureJsonSchema } from "../dist/procedure/syntax.js";

writeFileSync("procedure.schema.json", `${JSON.stringify(procedureJsonSchema(), null, 2)}\n`);
