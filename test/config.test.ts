import { expect, it } from "vitest";
import { createLogger } from "../src/base/logger.js";
import { readConfig } from "../src/config.js";
import { scratchFile } from "./support/bot.js";

it("names every wrong setting at once, and quotes no value", async () => {
  const wrong = {
    MONGODB_URI: "mongodb://ann:hunter2@host",
    MANGO_STATE_URI: "hunter2",
    ANTHROPIC_BASE_URL: "ftp://hunter2",
    SLACK_APP_TOKEN: "hunter2",
    DISCORD_GUILD_IDS: "my server",
    MANGO_TIMEZONE: "Europe/Atlantis",
    MANGO_HEALTH_PORT: "80a",
    MANGO_WEB: "maybe",
    MANGO_HIDE_FIELD: "users.hunter2",
    MANGO_CONFIG: "no-such-file.json",
  };
  const { message } = await readConfig(wrong).catch((error) => error);
  for (const name of [...Object.keys(wrong), "SLACK_BOT_TOKEN"]) expect(message).toContain(name);
  expect(message).not.toContain("hunter2");
});

it("takes an empty setting as unset, and adds the hidden globs to the file's", async () => {
  const environment = {
    MONGODB_URI: " ",
    MANGO_HIDE_FIELDS: " users.{ssn,iban} ,, *.salary",
    MANGO_CONFIG: "examples/mango.config.json",
  };
  const { settings, access } = await readConfig(environment);
  expect(settings.MONGODB_URI).toBeUndefined();
  expect(access.hide).toEqual({
    collections: ["payments"],
    fields: ["customers.email", "users.{ssn,iban}", "*.salary"],
    secrets: true,
    rows: [],
  });
});

it.each([
  ['{"directMesages": false}', "directMesages"],
  ['{"teachers": [1000000000000000020]}', "teachers.0: expected an id in quotes"],
  ['{"channels": {"C1": {"hide": ["salaries"]}}}', "channels.C1.hide"],
  ['{"channels": {"C1": {"reveal": {"fields": ["users.ssn"]}}}}', "not one of the globs hidden by default"],
  ['{"teachers": [],}', "not valid JSON"],
  ['{"rows": {"a": {"b": 1}},\n"rows": {}}', '"rows" is written twice, the second time on line 2'],
  ['{"rows": {"a": {"b": 1}, "a ": {}}}', '"a " is written twice'],
  ...["emea", "EMEA", "#C1", "c0emea"].map((key) => [
    `{"channels": {"${key}": {}}}`,
    `channels.${key}: expected a channel's id`,
  ]),
])("refuses the policy %s", async (json, cause) => {
  await expect(readConfig({ MANGO_CONFIG: await scratchFile("config.json", json) })).rejects.toThrow(cause);
});

it("reads a hide list as people type it, or stops with the cause", async () => {
  const { access } = await readConfig({ MANGO_HIDE_FIELDS: "“people.ssn”; people.Home Phone" });
  expect(access.hide.fields).toEqual(["people.ssn", "people.Home Phone"]);
  await expect(readConfig({ MANGO_HIDE_FIELDS: 'people.ssn"' })).rejects.toThrow(/MANGO_HIDE_FIELDS .*quote/);
});

it("keeps tokens, passwords and an error's payload out of the log", () => {
  let log = "";
  const stream = { write: (line) => (log += line) };
  const cause = Object.assign(new Error("xoxb-123456789 refused"), { body: { rows: ["Zelda"] } });
  createLogger("info", ["xoxb-123456789"], stream).warn({
    err: new Error("mongodb://ann:p@ss@db/shop", { cause }),
  });

  expect(JSON.parse(log).err).toEqual({
    type: "Error",
    message: "mongodb://[redacted]@db/shop",
    cause: { type: "Error", message: "[redacted] refused" },
  });
});
