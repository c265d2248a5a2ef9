import { DateTime } from "luxon";
import { ObjectId } from "mongodb";
import { beforeAll, describe, expect, it } from "vitest";
import { parseDefinitions } from "../../src/definitions/parse.js";
import { tableOf } from "../../src/mongo/run/table.js";
import { textsOf, columnOf } from "../../src/render/table/columns.js";
import { tabulateKinds } from "../../src/render/table/tabulate.js";
import { freshDb } from "../support/mongo.js";
import { toolsOn, watched } from "./support.js";

const zone = "America/New_York";
const OFFSETS = ["UTC", "UTC+14", "UTC-12", "UTC+5:30"];
/** Every seven hours, over the end of a month and a clock change. */
const times = Array.from({ length: 60 }, (_, at) =>
  DateTime.fromISO("2025-02-24T03:00", { zone }).plus({ hours: at * 7 }),
);
const events = times.map((time, _id) => ({
  _id,
  date: time.toJSDate(),
  id: ObjectId.createFromTime(time.toSeconds()),
  seconds: time.toSeconds(),
  guessed: time.toSeconds(),
  offset: time.setZone(OFFSETS[_id % 4]).toISO(),
  local: time.toFormat("yyyy-MM-dd HH:mm:ss"),
  dayFirst: time.toFormat("dd/MM/yyyy HH:mm"),
  undeclared: time.toFormat("MM/dd/yyyy"),
  midnight: new Date(time.toISODate()),
  history: [{ local: time.toFormat("yyyy-MM-dd HH:mm:ss"), offset: time.setZone(OFFSETS[_id % 4]).toISO() }],
}));
const idsWhere = (test) => events.filter(({ _id }) => test(times[_id])).map(({ _id }) => _id);

const definitions = parseDefinitions(`
collections:
  events:
    fields:
      seconds: { stored: unix_seconds }
      dayFirst: { stored: { text: "%d/%m/%Y %H:%M" } }
`);

let db, tools;
beforeAll(async () => {
  db = await freshDb({
    events: [
      ...events,
      { _id: 98, offset: "NULL", local: "NULL", dayFirst: "n/a" },
      { _id: 99, offset: "", local: "" },
    ],
    teams: [{ _id: "k3x9", name: "Red" }],
    players: [{ _id: 1, _p_team: "Team$k3x9" }],
    logs: [200, 500].map((status, _id) => ({
      _id,
      "http.status": status,
      request: { "user.id": "7" },
      "db.password": "x",
    })),
  });
  await db.collection("events").createIndex({ offset: 1 });
  tools = toolsOn(db, { definitions, timeZone: zone });
});

describe.each(["date", "id", "seconds", "offset", "local", "dayFirst", "midnight"])(
  "a time stored as %s",
  (path) => {
    const march = idsWhere(({ month }) => month === 3);

    it("falls in its period", async () => {
      expect(await tools.idsOf("events", { [path]: { $period: "2025-03" } })).toEqual(march);
      expect(await tools.idsOf("events", { $expr: { $eq: [`$${path}`, { $period: "2025-03" }] } })).toEqual(
        march,
      );
      expect(await tools.idsOf("events", { [path]: { $gt: { $date: "2025-02-28" } } })).toEqual(march);
      expect(await tools.idsOf("events", { [path]: { $lte: { $date: "2025-03-09" } } })).toEqual(
        idsWhere(({ month, day }) => month === 2 || day <= 9),
      );
    });

    it("is grouped on the team's clock", async () => {
      const month = { $month: { date: `$${path}`, timezone: zone } };
      const { data } = await tools.aggregate(
        "events",
        { $group: { _id: month, ids: { $push: "$_id" } } },
        { $match: { _id: 3 } },
      );
      expect(data).toMatchObject({ rows: [{ ids: march }], warnings: [] });
    });
  },
);

it.each(["id", "offset", "local", "dayFirst"])("compares %s with an instant", async (path) => {
  const $date = times[20].toISO();
  expect(await tools.idsOf("events", { [path]: { $date } })).toEqual([20]);
  expect(
    await tools.idsOf("events", { [path]: { $gt: { $date }, $lte: { $date: times[22].toISO() } } }),
  ).toEqual([21, 22]);
  expect(await tools.idsOf("events", { $expr: { $eq: [`$${path}`, "$date"] }, _id: 20 })).toEqual([20]);
});

it("searches text with offsets by its index", async () => {
  const { db: spied, commands } = watched(db);
  await toolsOn(spied, { timeZone: zone }).idsOf("events", { offset: "2025-03-05" });
  const { filter } = commands.findLast((command) => command.filter?.offset);
  const { executionStats } = await db.collection("events").find(filter).explain("executionStats");
  expect(executionStats.nReturned).toBe(idsWhere(({ day }) => day === 5).length);
  expect(executionStats.totalDocsExamined).toBeLessThan(16);
});

it("leaves NULL and blanks out of a range of text, and says when one is sorted first", async () => {
  expect(await tools.idsOf("events", { local: { $gte: "2025-03-01" } })).toEqual(
    idsWhere(({ month }) => month === 3),
  );
  expect(await tools.idsOf("events", { local: { $lt: "2025-03-01" } })).toEqual(
    idsWhere(({ month }) => month === 2),
  );
  const latest = (value) => tools.aggregate("events", { $group: { _id: null, last: { $max: value } } });
  expect((await latest("$local")).data.warnings).toEqual([
    expect.stringContaining('holds "NULL" among its dates'),
  ]);
  expect((await latest({ $toDate: "$local" })).data).toMatchObject({
    rows: [{ last: events[59].date }],
    warnings: [],
  });
});

it("filters text in an array if it sorts by time, and otherwise says to unwind", async () => {
  const day = { $period: "2025-03-05" };
  for (const filter of [{ "history.local": day }, { history: { $elemMatch: { local: day } } }])
    expect(await tools.idsOf("events", filter)).toEqual(idsWhere((time) => time.day === 5));
  expect((await tools.aggregate("events", { $match: { "history.offset": day } })).error).toContain("$unwind");
});

it.each([
  { $match: { undeclared: { $period: "2025-03" } } },
  { $group: { _id: { $toDate: "$undeclared" } } },
])("refuses other text in %j, with the line to write", async (stage) => {
  expect((await tools.aggregate("events", stage)).error).toContain('needs stored: { text: "%m/%d/%Y" }');
});

it("draws every form as a date", async () => {
  const projection = { _id: 0, seconds: 1, dayFirst: 1, midnight: 1 };
  const { data } = await tools.run({
    operation: "find",
    collection: "events",
    filter: { _id: 0 },
    projection,
  });
  const table = tabulateKinds(tableOf(data), zone);
  expect([0, 1, 2].flatMap((index) => textsOf(columnOf(table, index)))).toEqual([
    "2025-02-24 03:00",
    "2025-02-24 03:00",
    "2025-02-24",
  ]);
});

describe("a Unix time that went through other stages", () => {
  const through = (field) => [
    [
      [
        { $group: { _id: "$_id", at: { $push: { $cond: ["$date", field, "$$REMOVE"] } } } },
        { $unwind: "$at" },
      ],
    ],
    [[{ $group: { _id: "$_id", all: { $push: { at: field } } } }, { $set: { at: { $max: "$all.at" } } }]],
    [[{ $set: { at: { $cond: JSON.parse(`{"if":"$date","then":"${field}","else":null}`) } } }]],
    [[{ $set: { at: { $cond: ["$local", field, { $min: [field, field] }] } } }]],
  ];
  const inMarch = { $match: { at: { $period: "2025-03" } } };

  it.each([
    ...through("$seconds"),
    [[{ $set: { at: { $cond: [{ $mod: ["$_id", 2] }, "$seconds", "$date"] } } }]],
    [[{ $set: { at: { $ifNull: ["$seconds", "$date"] } } }]],
  ])("is still a time after %j", async (stages) => {
    const { data } = await tools.aggregate("events", ...stages, inMarch, { $count: "n" });
    expect(data).toMatchObject({ rows: [{ n: idsWhere(({ month }) => month === 3).length }], warnings: [] });
  });

  it.each(through("$guessed"))("is told its unit, if no definition gives it, after %j", async (stages) => {
    expect((await tools.aggregate("events", ...stages, inMarch)).data.warnings).toEqual([
      expect.stringMatching(/Unix seconds.*1000/),
    ]);
    const year = { $group: { _id: { $toDate: "$at" } } };
    expect((await tools.aggregate("events", ...stages, year)).data.warnings).toEqual([
      expect.stringContaining("Multiply it by 1000"),
    ]);
  });
});

it("joins a Parse pointer to the id in it, either way", async () => {
  const join = (collection, from, localField, foreignField) =>
    tools.aggregate(
      collection,
      { $lookup: { from, localField, foreignField, as: "j" } },
      { $project: { _id: "$j._id" } },
    );
  expect((await join("players", "teams", "_p_team", "_id")).data).toMatchObject({
    rows: [{ _id: ["k3x9"] }],
    warnings: [],
  });
  expect((await join("teams", "players", "_id", "_p_team")).data).toMatchObject({
    rows: [{ _id: [1] }],
    warnings: [],
  });
  expect(await tools.idsOf("players", { _p_team: "k3x9" })).toEqual([1]);
});

it("reads a key with dots in it by the path that it looks like, unless that is hidden", async () => {
  const { data, error } = await tools.aggregate(
    "logs",
    { $match: { "http.status": "200", "request.user.id": 7 } },
    { $group: { _id: "$http.status" } },
  );
  expect(error).toBeUndefined();
  expect(data).toMatchObject({ rows: [{ _id: 200 }], warnings: [] });
  expect((await tools.aggregate("logs", { $match: { "db.password": "x" } })).error).toContain("hidden");
  const { data: read } = await tools.aggregate("logs", {
    $project: { secret: { $getField: "db.password" } },
  });
  expect(read.rows).toEqual([{ _id: 0 }, { _id: 1 }]);
});
