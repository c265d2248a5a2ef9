import { deflateRawSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { csvList } from "../../src/lists/csv.js";
import { DATE_NOTATIONS, NUMBER_NOTATIONS, plainValues } from "../../src/lists/notation.js";
import { pastedList } from "../../src/lists/pasted.js";
import { doubtsAbout, readList } from "../../src/lists/read.js";
import { workbookList } from "../../src/lists/workbook.js";
import { workbook } from "../support/workbook.js";

const read = (content) => {
  const { columns, rows } = csvList("leads.csv", Buffer.from(content));
  return [columns, ...rows];
};
const LEADS = [
  ["Email", "Company"],
  ["ann@a.no", "Åse, Inc"],
  ["bob@b.de", "Bolt"],
];

describe("a file", () => {
  it.each(
    Object.entries({
      clean: 'Email,Company\nann@a.no,"Åse, Inc"\nbob@b.de,Bolt\n',
      "a BOM and CRLF": '\uFEFFEmail,Company\r\nann@a.no,"Åse, Inc"\r\nbob@b.de,Bolt',
      semicolons: "Email;Company\nann@a.no;Åse, Inc\nbob@b.de;Bolt",
      tabs: "Email\tCompany\nann@a.no\tÅse, Inc\nbob@b.de\tBolt",
      "Excel's hint": "sep=;\nEmail;Company\nann@a.no;Åse, Inc\nbob@b.de;Bolt",
      "a title": "Leads, March;\n;\nEmail;Company\nann@a.no;Åse, Inc\nbob@b.de;Bolt",
      "a title as wide as the table": "Made by;Eve\n\nEmail;Company\nann@a.no;Åse, Inc\nbob@b.de;Bolt",
      "empty rows": "\nEmail;Company\n\nann@a.no;Åse, Inc\n;\nbob@b.de;Bolt\n\n",
      "empty columns": ";Email;Company;\n;ann@a.no;Åse, Inc;\n;bob@b.de;Bolt;",
      spaces: ' Email , Company\n ann@a.no\u00A0, "Åse, Inc" \nbob@b.de , Bolt ',
      "a code fence": "```csv\nEmail;Company\nann@a.no;Åse, Inc\nbob@b.de;Bolt\n```\n",
      "a total": "Email;Company\nann@a.no;Åse, Inc\nbob@b.de;Bolt\nTotal;2",
      "a repeated header": "Email;Company\nann@a.no;Åse, Inc\nEmail;Company\nbob@b.de;Bolt",
    }),
  )("with %s", (_, content) => expect(read(content)).toEqual(LEADS));

  it.each([
    ["ann@a.no\nbob@b.de", [["Column 1"], ["ann@a.no"], ["bob@b.de"]]],
    ["Our leads\n\nCompany name\nAcme\nTotal", [["Company name"], ["Acme"], ["Total"]]],
    ["Firm\n\nAcme\nBolt", [["Firm"], ["Acme"], ["Bolt"]]],
    ["INV-7\nINV-0042", [["Column 1"], ["INV-7"], ["INV-0042"]]],
    [
      "Ann,17\nBob,4",
      [
        ["Column 1", "Column 2"],
        ["Ann", "17"],
        ["Bob", "4"],
      ],
    ],
    ["Leads\n\nEmail\nann@a.no", [["Email"], ["ann@a.no"]]],
    ["Name\nAcme, Inc\nBolt\nCog", [["Name"], ["Acme, Inc"], ["Bolt"], ["Cog"]]],
    [
      "Name,2025\nAnn,17",
      [
        ["Name", "2025"],
        ["Ann", "17"],
      ],
    ],
    [
      "Name,Seats\nAnn,\nBob,4",
      [
        ["Name", "Seats"],
        ["Ann", ""],
        ["Bob", "4"],
      ],
    ],
    [
      'Id,id\n="007",5" disk',
      [
        ["Id", "id 2"],
        ["007", '5" disk'],
      ],
    ],
  ])("loses no value of %j", (content, expected) => expect(read(content)).toEqual(expected));

  const ids = (count) => `Id\n${"1\n".repeat(count)}`;
  it("may have 20,000 rows", () => expect(read(ids(20_000))).toHaveLength(20_001));

  it("may end in a million empty rows", () => expect(read(`A;B\n1;2${"\r\n;".repeat(1e6)}`)).toHaveLength(2));

  it.each([
    ["over 500 columns", "a,".repeat(501)],
    ["over 20,000 rows", ids(20_001)],
    ["UTF-16", Buffer.from("\uFEFFEmail\nann@a.no", "utf16le")],
    ["not UTF-8", Buffer.from("Name\nÅse", "latin1")],
    ["never closed, in row 3", 'A,B\n1,2\n3,"4\n5,6'],
    ["no rows", "Email,Company\n"],
    ["no rows", ""],
  ])("is refused with the cause: %s", (cause, content) => {
    expect(() => read(content)).toThrow(new RegExp(`leads.csv.*${cause}`));
  });
});

describe("a message", () => {
  it.each([
    "Customers?\nEmail\tCompany\nann@a.no\tÅse, Inc\nbob@b.de\tBolt",
    'Customers? ```Email,Company\nann@a.no,"Åse, Inc"\nbob@b.de,Bolt```',
    "| Email | Company |\n|---|---|\n| ann@a.no | Åse, Inc |\n| bob@b.de | Bolt |\n\nCustomers?",
  ])("gives up its table: %j", (message) => {
    const { text, list } = pastedList(message);
    expect([text, list.columns, ...list.rows]).toEqual(["Customers?", ...LEADS]);
  });

  it.each([
    ["Customers? a@a.no\nb@b.de\nc@c.fr", "Customers?", ["a@a.no", "b@b.de", "c@c.fr"]],
    ["look up a@a.no\nb@b.de\nc@c.fr", "look up", ["a@a.no", "b@b.de", "c@c.fr"]],
    ["Customers?\nacme.com\nbolt.io\ncog.de", "Customers?", ["acme.com", "bolt.io", "cog.de"]],
    ["Orders since 2025\n1001\n1002\n1003", "Orders since 2025", ["1001", "1002", "1003"]],
    ["Customers?\nEmail, Name\na@a.no, Ann\nb@b.de, Bob", "Customers?", ["a@a.no", "b@b.de"]],
  ])("tells the question from the first value in %j", (message, question, values) => {
    const { text, list } = pastedList(message);
    expect([text, list.rows.map(([first]) => first)]).toEqual([question, values]);
  });

  it("gives up a column of addresses", () => {
    const { list } = pastedList("Customers?\nEmail\na@a.no\nb@b.de\nc@c.fr");
    expect(list).toMatchObject({ columns: ["Email"], rows: [["a@a.no"], ["b@b.de"], ["c@c.fr"]] });
  });

  it.each([
    "How many orders, by country?",
    "Show:\n- revenue, by month\n- orders, by week\n- refunds, by day",
    "Hi team, here is what I need.\nFirst, the orders of last week.\nThen, the refunds of that week.",
    "Hi, quick one\nFor March, how many orders shipped\nThanks, Ann",
    "Revenue in March\nby region, descending\nexclude refunds, test accounts\nin EUR, rounded",
    "Run ```{a: 1,\nb: 2,\nc: 3,\nd: 4,\ne: 5}```",
  ])("keeps what is no table: %j", (message) => expect(pastedList(message)).toBeUndefined());
});

it.each([
  ["Acme\nBolt\nCog", [expect.stringContaining('I took "Acme" as the heading')]],
  ["Company\nBolt\nCog", []],
  ["Leads\na@a.no\nb@b.de", []],
  ["a@a.no\nb@b.de", []],
])("says when the heading of %j may be a value", (content, doubts) => {
  expect(doubtsAbout(csvList("leads.csv", Buffer.from(content)))).toEqual(doubts);
});

it.each([
  ["Total,,12", ["Acme"]],
  ["Total,ann@total.fr,12", ["Acme", "Total"]],
])("tells a sum from a company in the last row %j", (last, companies) => {
  expect(
    read(`Company,Email,Seats\nAcme,bob@acme.com,5\n${last}`)
      .slice(1)
      .map(([name]) => name),
  ).toEqual(companies);
});

describe("a workbook", () => {
  const DAY = { date: 46_351 };
  /** Its one entry claims to unpack to a byte. */
  const bomb = () => {
    const packed = deflateRawSync(Buffer.alloc(51 * 2 ** 20), { level: 1 });
    const header = Buffer.from("504b03041400000008000000000000000000000000000100000005000000", "hex");
    header.writeUInt32LE(packed.length, 18);
    return Buffer.concat([header, Buffer.from("a.xml"), packed]);
  };

  it("is read in a thread from its first filled sheet, with values as the sheet shows them", async () => {
    const rows = [
      ["Leads"],
      [],
      ["Email", "Share", "Seen"],
      ["ann@a.no", 0.1 + 0.2, DAY],
      ["bob@b.de", 1.234, { date: 46_351.4375 }],
    ];
    const list = await readList("", workbook({ Empty: [], Hidden: [["x"]], Leads: rows, Old: [["x"]] }));
    expect([list.columns, ...list.rows]).toEqual([
      ["Email", "Share", "Seen"],
      ["ann@a.no", "0.3", "2026-11-25"],
      ["bob@b.de", "1.234", "2026-11-25T10:30:00"],
    ]);
    expect(doubtsAbout(list)).toEqual([expect.stringContaining('only the sheet "Leads"')]);
  });

  it.each([
    ["unpacks to over 50 MB", bomb],
    ["over 5 MB", () => workbook({ A: Array.from({ length: 200 }, (_, n) => [n, "x".repeat(30_000)]) })],
    ["over 500 columns", () => workbook({ A: [0, 1].map((row) => Array.from({ length: 501 }, () => row)) })],
    [
      "over 500 columns",
      () => workbook({ A: Object.assign([["a"]], { 1_000_000: Object.assign([], { 16_000: "z" }) }) }),
    ],
    ["damaged", () => workbook({ A: [["a"]] }).subarray(0, 200)],
    ["no rows", () => workbook({ A: [] })],
  ])("is refused with the cause: %s", async (cause, content) => {
    await expect(workbookList("leads.xlsx", content())).rejects.toThrow(new RegExp(`leads.xlsx.*${cause}`));
  });
});

it.each([
  ["over 5 MB", Buffer.alloc(5 * 2 ** 20 + 1, "x")],
  ["has a password", Buffer.from("d0cf11e0a1b11ae1", "hex")],
  ["over 20,000 rows", Buffer.from("1\n".repeat(20_001))],
])("refuses a file, from a thread too, with the cause: %s", async (cause, content) => {
  await expect(readList("leads", content)).rejects.toThrow(cause);
});

it.each([
  [NUMBER_NOTATIONS, ["1,250.5", "1,250", "7"], ["1250.5", "1250", "7"]],
  [NUMBER_NOTATIONS, ["1.250", "0,5", "n/a"], ["1250", "0.5"]],
  [
    NUMBER_NOTATIONS,
    ["$1,200.00", "(3.5)", "−2", "4-", "-€5", "12,34,567"],
    ["1200.00", "-3.5", "-2", "-4", "-5", "1234567"],
  ],
  [NUMBER_NOTATIONS, ["1\u202F250,5 €", "CHF 1'250"], ["1250.5", "1250"]],
  [NUMBER_NOTATIONS, ["0.125", "1.250"], ["0.125", "1.250"]],
  [NUMBER_NOTATIONS, ["1.2505E+03", "１２", "1.23457E+15"], ["1250.5", "12"]],
  [DATE_NOTATIONS, ["46351", "2026"], ["2026-11-25"]],
  [NUMBER_NOTATIONS, ["1,250", "7"], undefined],
  [NUMBER_NOTATIONS, ["1,5", "1.5", "1.250"], undefined],
  [DATE_NOTATIONS, ["25/11/2026", "3/4/26", "31/02/2026"], ["2026-11-25", "2026-04-03"]],
  [DATE_NOTATIONS, ["11-25-2026", "03/04/2026 12:05 AM"], ["2026-11-25", "2026-03-04T00:05"]],
  [
    DATE_NOTATIONS,
    ["03.04.2026", "3-Apr-26", "April 3rd, 2026", "2026/4/3", "04/04/2026"],
    [...Array(4).fill("2026-04-03"), "2026-04-04"],
  ],
  [DATE_NOTATIONS, ["03/04/2026", "2026-11-25"], undefined],
])("reads a column by the notation that all of it fits: %#", (notations, cells, expected) => {
  const plain = plainValues(cells, notations);
  expect(plain && [...plain.values()]).toEqual(expected);
});
