import { expect, it } from "vitest";
import { Calendar } from "../../src/time/calendar.js";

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
  ["this week", "2026-03-29", "2026-04-05", FISCAL],
  ["this quarter", "2026-02-01", "2026-05-01", FISCAL],
  ["last year", "2025-02-01", "2026-02-01", FISCAL],
  ["2026-Q1", "2026-01-01", "2026-04-01", FISCAL],
])("%j runs from %s up to %s", (text, start, end, ...[team]) => {
  const period = new Calendar("UTC", NOW, team).period(text);
  expect(boundsOf(period)).toEqual([start, end].map((bound) => bound.padEnd(16, "T00:00")));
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
])("%j is no period", (text) => expect(new Calendar("UTC", NOW).period(text)).toBeUndefined());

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
