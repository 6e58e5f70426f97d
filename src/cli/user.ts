import { Option } from "commander";
import { InputError } from "../protocol/errors.js";
import { USER_ROLES, type UserRole } from "../protocol/store-events.js";
import { table } from "../views/terminal/table.js";
import { connectAsPerson, type Printing, person, print, type Subcommand } from "./common.js";
import { repeated } from "./flag-values.js";
import { choosing } from "./flags.js";

export const subcommand: Subcommand = {
  flags: (command) =>
    choosing(command, ["add", "list", "remove"])
      .addOption(new Option("--role <role>", "a feeder can only add items").choices(USER_ROLES).default("approver"))
      .option("--group <group>", "a group that an approval's `by` can name", repeated),
  action: user,
};

async function user(
  action: "add" | "list" | "remove",
  name: string | undefined,
  flags: Printing & { role: UserRole; group?: string[] },
): Promise<void> {
  const operator = connectAsPerson();
  if (action === "list") {
    const users = await operator.call("users", {});
    const rows = users.map(({ name, role, groups }) => [name, role, groups.join(", ")]);
    const text = rows.length > 0 ? table([["name", "role", "groups"], ...rows]) : "There are no users yet.";
    return print(flags, users, text);
  }
  if (name === undefined) throw new InputError(`name the user: pawl user ${action} NAME`);
  if (action === "remove") {
    await operator.call("removeUser", { name, by: person() });
    return print(flags, { name }, `Removed ${name}. Their token opens nothing from now on.`);
  }
  const { role, group = [] } = flags;
  const groups = [...new Set(group.flatMap((names) => names.split(",").map((one) => one.trim())))];
  const added = await operator.call("addUser", { name, role, groups, by: person() });
  const lines = [
    `Added ${name}, as ${role === "approver" ? "an" : "a"} ${role}. Pawl keeps only a hash of the token, so pass it on now.`,
    `Token  ${added.token}`,
    role === "feeder" ? `Post   ${added.url}/RUN` : `Page   ${added.url}`,
  ];
  print(flags, added, lines.join("\n"));
}
