import { once } from "node:events";
import { connect } from "node:net";
import { BSON, Binary, Decimal128, ObjectId } from "mongodb";
import { describe, expect, it } from "vitest";
import { graft, schemaAlong } from "../../src/mongo/catalog/named-paths.js";
import { fieldAt, inferSchema } from "../../src/mongo/catalog/schema.js";
import { freshDb } from "../support/mongo.js";
import { everythingIn, SLOW_STAGE, toolsOn } from "./support.js";

const OP_MSG = 2013;
const times = (length, make) => Array.from({ length }, (_, at) => make(at));
const keys = (length, value = 1) => Object.fromEntries(times(length, (at) => [`k${at}x`, value]));
const countOf = async ({ rowsOf }, collection, filter) =>
  (await rowsOf({ operation: "count", collection, filter }))[0].count;

/** The driver writes only UTF-8, so this sends the insert itself, with é in place of the question mark. */
async function insertLatin1(db, collection, document) {
  const body = Buffer.from(
    BSON.serialize({ insert: collection, documents: [document], $db: db.databaseName }),
  );
  body[body.indexOf("Ren?") + 3] = 0xe9;
  const header = Buffer.alloc(21);
  header.writeInt32LE(header.length + body.length);
  header.writeInt32LE(OP_MSG, 12);
  const [{ host, port }] = db.client.options.hosts;
  const socket = connect(port, host);
  socket.write(Buffer.concat([header, body]));
  await once(socket, "data");
  socket.destroy();
}

describe("a field that inference passes over", () => {
  const signedAt = new Date("2026-03-01");
  const id = new ObjectId();
  const wide = keys(20, keys(150));

  it.each([
    ["after 500 keys", { ...keys(520), signedAt }, "signedAt", { $gte: "2026-01-01" }, "Date"],
    ["past 2,000 paths", { ...wide, z: { id } }, "z.id", String(id), "ObjectId"],
    ["with decimals", { ...wide, z: { fee: Decimal128.fromString("19.99") } }, "z.fee", 19.99, "Decimal128"],
    [
      "far down an array",
      { log: [...times(300, () => ({ n: 1 })), { signedAt }] },
      "log.signedAt",
      "2026-03-01",
      "Date",
    ],
  ])("keeps its type once a query names it: %s", async (_where, document, path, condition, type) => {
    const shop = toolsOn(await freshDb({ deals: [document] }));
    const { data } = await shop.run({
      operation: "count",
      collection: "deals",
      filter: { [path]: condition },
    });
    expect(data).toMatchObject({ rows: [{ count: 1 }], warnings: [], reads: [{ path, types: [type] }] });
  });
});

describe("a path that is added under keys that are data", () => {
  it("brings its type but not its values, since its own key may be hidden elsewhere", () => {
    const schema = inferSchema([{ by: Object.fromEntries(times(9, (at) => [at, { n: 1 }])) }]);
    const found = schemaAlong("by.boss.note", [{ by: { boss: { note: "LEAK" } } }]);
    expect(fieldAt(graft(schema, found), "by.7.note")).toMatchObject({ types: ["String"], values: [] });
  });
});

describe("one odd document", () => {
  it("with a Latin-1 byte is read with a replacement character", async () => {
    const db = await freshDb({ people: [{ name: "Ada" }] });
    await insertLatin1(db, "people", { _id: 1, name: "Ren?" });
    const shop = toolsOn(db);
    expect(await shop.database.overview()).toContain("name String");
    const found = await shop.rowsOf({ operation: "find", collection: "people", filter: { _id: 1 } });
    expect(found).toEqual([{ _id: 1, name: "Ren\ufffd" }]);
    const listed = await shop.rowsOf({ operation: "distinct", collection: "people", distinct_field: "name" });
    expect(listed).toEqual([{ name: "Ada" }, { name: "Ren\ufffd" }]);
  });

  it("with a _bsontype key in its id leaves the sample whole", async () => {
    const odd = times(1100, (at) => ({
      _id: new Map([
        ["_bsontype", "ObjectID"],
        ["id", at],
      ]),
      kind: "a",
    }));
    const shop = toolsOn(await freshDb({ odd }));
    expect(await shop.database.overview()).toContain("kind String = a");
    expect(await countOf(shop, "odd", { kind: "a" })).toBe(1100);
  });

  it("with a $ref is masked like any other, and keeps its collection's name", async () => {
    const to = { $ref: "people", $id: { email: "LEAK", password: "LEAK", n: 1 } };
    const file = { $ref: "fs.files", $id: 7 };
    const shop = toolsOn(await freshDb({ mail: [{ _id: 1, to, files: [file], note: "$ref" }] }), {
      hide: { fields: ["*.email"] },
    });
    expect(await shop.rowsOf({ operation: "find", collection: "mail" })).toEqual([
      { _id: 1, to: { $ref: "people", $id: { n: 1 } }, files: [file], note: "$ref" },
    ]);
    const listed = await shop.run({ operation: "distinct", collection: "mail", distinct_field: "files" });
    expect(listed.data.rows).toEqual([{ files: file }]);
    const described = await shop.tools.execute("describe_collection", { collection: "mail" });
    expect(everythingIn(described)).not.toMatch(/LEAK|email/);
  });

  it("with a legacy UUID is found again by what the model read", async () => {
    const key = new Binary(Buffer.from("00112233445566778899aabbccddeeff", "hex"), 3);
    const shop = toolsOn(await freshDb({ devices: [{ _id: key }] }));
    const shown = (await shop.run({ operation: "find", collection: "devices" })).asText().split("\n").at(-1);
    expect(shown).toBe("00112233-4455-6677-8899-aabbccddeeff");
    expect(await countOf(shop, "devices", { _id: shown })).toBe(1);
  });
});

describe("a view that cannot be sampled", () => {
  it("costs no other collection, and is not called empty", async () => {
    const db = await freshDb({ people: times(50, (n) => ({ n, name: "Ada" })) });
    await db.createCollection("broken", {
      viewOn: "people",
      pipeline: [{ $set: { n: { $toInt: "$name" } } }],
    });
    for (const at of [1, 2, 3, 4])
      await db.createCollection(`slow${at}`, { viewOn: "people", pipeline: [SLOW_STAGE] });
    const shop = toolsOn(db);
    const overview = await shop.database.overview();
    expect(overview).toContain("name String = Ada");
    expect(overview).toContain("## broken\n(it could not be sampled");
    // The last of them is still being read, and the question has not waited for it.
    expect(overview).toMatch(/Not sampled yet .*slow4/);
    await expect.poll(() => shop.database.overview()).toContain("## slow1\n(sampling timed out");
    expect(await countOf(shop, "people")).toBe(50);
    const described = await shop.tools.execute("describe_collection", { collection: "broken" });
    expect(described.asText()).toContain("may well have documents");
    await shop.database.close();
  });
});

describe("a hide list with spaces", () => {
  const people = [{ _id: 1, "Home Phone": "x", Home: "Oslo", phone: 1, ssn: "x", email: "x" }];

  it.each([
    ["people.Home Phone", ["Home", "phone", "ssn", "email"], []],
    ["people.ssn email", ["Home Phone", "Home", "phone"], []],
    ["people.ssn people.Home Phone people.fax", ["Home", "phone", "email"], ["people.fax"]],
  ])("%s leaves %j", async (glob, left, idle) => {
    const hide = { fields: [glob] };
    const shop = toolsOn(await freshDb({ people }), { hide });
    const [row] = await shop.rowsOf({ operation: "find", collection: "people" });
    expect(Object.keys(row)).toEqual(["_id", ...left]);
    expect(await shop.database.idleGlobs(hide)).toEqual(idle);
  });
});
