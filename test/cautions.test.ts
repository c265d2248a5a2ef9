import { expect, it } from "vitest";
import { cautionsOf } from "../src/cautions.js";
import { accessSchema } from "../src/chat/access/access.js";
import { parseDefinitions } from "../src/definitions/parse.js";
import { Database } from "../src/mongo/database.js";
import { freshDb } from "./support/mongo.js";

it("names idle globs, what a filtered channel leaves out, and defined fields that the data lacks", async () => {
  const db = await freshDb({ accounts: [{ region: "EMEA", ssn: "1" }], tickets: [{ open: true }] });
  const definitions = parseDefinitions("collections: { accounts: { fields: { regoin: { format: id } } } }");
  const access = accessSchema.parse({
    hide: { fields: ["accounts.ssn", "acounts.iban"] },
    channels: { CSALES: { rows: { accounts: { region: "EMEA", isTset: { $ne: true } } } }, COTHER: {} },
  });

  const cautions = await cautionsOf({
    database: new Database(db, { definitions, hide: access.hide }),
    access,
  });

  expect(cautions.map(({ detail }) => detail)).toEqual([
    '"acounts.iban" matches nothing that was sampled.',
    expect.stringMatching(/^Policy of channel CSALES: .* hidden: tickets.* "tickets": \{\}/),
    expect.stringContaining("isTset"),
    expect.stringMatching(/^accounts\.regoin: .*Did you mean "region"/),
  ]);
});
