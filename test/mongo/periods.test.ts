import { DateTime } from "luxon";
import { expect, it } from "vitest";
import { Calendar } from "../../src/time/calendar.js";
import { periodsIn } from "../../src/time/period.js";

// A Wednesday.
const NOW = new Date("2026-04-01T10:30:00Z");
const FISCAL = { yearStarts: 2, weekStarts: 7 };
const boundsOf = (period) => [period.start, period.end].map((date) => date.toISOString().slice(0, 16));

it.each([
  ["today", "2026-04-01", "2026-04-02"],
  ["Yesterday", "2026-03-31", "2026-04-01"],
  ["this week", "2026-03-30", "2026-04-06"],
  [" last  MONTH ", "2026-03-01", "2026-04-01"],
  ["last quarter", "2026-01-01", "2026-04-01"],
  ["last 7 days", "2026-03-25", "2026-04-01"],
  ["last 2 weeks", "2026-03-16", "2026-03-30"],
  ["last 24 hours", "2026-03-31T10:30", "2026-04-01T10:30"],
  ["last hour", "2026-04-01T09:30", "2026-04-01T10:30"],
  ["2024", "2024-01-01", "2025-01-01"],
  ["2026-q4", "2026-10-01", "2027-01-01"],
  ["2024-02", "2024-02-01", "2024-03-01"],
  ["2026-01-01..2026-02-15", "2026-01-01", "2026-02-16"],
  ["March", "2026-03-01", "2026-04-01"],
  ["april", "2026-04-01", "2026-05-01"],
  ["May", "2025-05-01", "2025-06-01"],
  ["nov 2025", "2025-11-01", "2025-12-01"],
  ["Sept '24", "2024-09-01", "2024-10-01"],
  ["March 5th, 2025", "2025-03-05", "2025-03-06"],
  ["the 5th of March", "2026-03-05", "2026-03-06"],
  ["29 feb", "2024-02-29", "2024-03-01"],
  ["March last year", "2025-03-01", "2025-04-01"],
  ["monday", "2026-03-30", "2026-03-31"],
  ["Q3", "2025-07-01", "2025-10-01"],
  ["Q1 2025", "2025-01-01", "2025-04-01"],
  ["H1", "2026-01-01", "2026-07-01"],
  ["h2 2024", "2024-07-01", "2025-01-01"],
  ["FY2026", "2026-01-01", "2027-01-01"],
  ["jan to june", "2026-01-01", "2026-07-01"],
  ["nov-feb", "2025-11-01", "2026-03-01"],
  ["from nov to feb 2025", "2024-11-01", "2025-03-01"],
  ["between nov 2024 and feb", "2024-11-01", "2025-03-01"],
  ["Q1 to Q3 2025", "2025-01-01", "2025-10-01"],
  ["since 1 March", "2026-03-01", "2026-04-02"],
  ["since the start of the year", "2026-01-01", "2026-04-02"],
  ["past 6 months", "2025-10-01", "2026-04-01"],
  ["the last three days", "2026-03-29", "2026-04-01"],
  ["the past week", "2026-03-25", "2026-04-01"],
  ["ytd", "2026-01-01", "2027-01-01"],
  ["month to date", "2026-04-01", "2026-05-01"],
  ["this quarter so far", "2026-04-01", "2026-07-01"],
  ["end of June", "2025-06-30", "2025-07-01"],
  ["Q1", "2026-02-01", "2026-05-01", FISCAL],
  ["Q4", "2025-11-01", "2026-02-01", FISCAL],
  ["H2", "2025-08-01", "2026-02-01", FISCAL],
  ["FY2026", "2025-02-01", "2026-02-01", FISCAL],
  ["Q3 FY26", "2025-08-01", "2025-11-01", FISCAL],
  ["Q1 last year", "2025-02-01", "2025-05-01", FISCAL],
  ["ytd", "2026-02-01", "2027-02-01", FISCAL],
  ["this week", "2026-03-29", "2026-04-05", FISCAL],
  ["this quarter", "2026-02-01", "2026-05-01", FISCAL],
  ["last year", "2025-02-01", "2026-02-01", FISCAL],
  ["2026-Q1", "2026-01-01", "2026-04-01", FISCAL],
])("%j runs from %s up to %s", (text, start, end, ...[team]) => {
  const period = new Calendar("UTC", NOW, team).period(text);
  expect(boundsOf(period)).toEqual([start, end].map((bound) => bound.padEnd(16, "T00:00")));
  expect(new Calendar("UTC", NOW, team).period(period.name)).toEqual(period);
});

it.each([
  "",
  "recently",
  "last weeks",
  "last 0 days",
  "2026-02-30",
  "2026-Q5",
  "2026-03..2026-01",
  "2026..",
  "last 99999 years",
  "30 feb",
  "29 feb 2025",
  "nov 25 26",
  "before March",
  "last month so far",
  "since 2030",
  "this 3 months",
  "june 2025 to jan 2025",
])("%j is no period", (text) => expect(new Calendar("UTC", NOW).period(text)).toBeUndefined());

it("refuses a quarter of a year that could be either of two fiscal years", () => {
  expect(new Calendar("UTC", NOW, FISCAL).period("Q3 2025")).toBeUndefined();
});

it.each([
  ["july to august", "month", 2, true],
  ["2025-07-01..2025-08-31", "month", 2, false],
  ["2025-Q1..2025-05", "month", 5, false],
  ["2025-Q1..2025-Q2", "quarter", 2, false],
  ["H1", "quarter", 2, true],
  ["2026-03-02..2026-03-15", "week", 2, false],
  ["2026-03-03..2026-03-16", "day", 14, false],
  ["jan to june 2025", "month", 6, false],
  ["ytd", "year", 1, true],
])("%j is counted in %ss", (text, unit, count, isRelative) => {
  expect(new Calendar("UTC", NOW).period(text)).toMatchObject({ unit, count, isRelative });
});

it("finds the longest periods in a text", () => {
  const text = "Orders over 2,025 from jan to june 2025, against March 5, 2024 and last month (code A-2024)";
  const found = periodsIn(text, DateTime.fromJSDate(NOW, { zone: "UTC" }), FISCAL);
  expect(found.map(({ start, end, value }) => [text.slice(start, end), value.name])).toEqual([
    ["from jan to june 2025", "2025-01..2025-06"],
    ["March 5, 2024", "2024-03-05"],
    ["last month", "last month"],
  ]);
});

it("follows the clocks, and states its bounds", () => {
  const period = new Calendar("Europe/Berlin", NOW).period("last week");
  expect(boundsOf(period)).toEqual(["2026-03-22T23:00", "2026-03-29T22:00"]);
  expect(period.words).toBe("Last week is 2026-03-23 to 2026-03-29 (Europe/Berlin).");
});

it("ends a day at midnight when it began at 01:00", () => {
  const period = new Calendar("America/Santiago", NOW).period("2026-09-06");
  expect(boundsOf(period)).toEqual(["2026-09-06T04:00", "2026-09-07T03:00"]);
});

it("gives $time the team's calendar", () => {
  const calendar = new Calendar("UTC", NOW, FISCAL);
  expect(calendar.resolve({ startOf: "year", offset: -1 })).toEqual(new Date("2025-02-01"));
  expect(calendar.resolve({ startOf: "week" })).toEqual(new Date("2026-03-29"));
});
