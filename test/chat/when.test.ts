import { expect, it } from "vitest";
import { nextRuns, splitWhen } from "../../src/chat/schedules/when.js";

it.each([
  ["hourly", "0 * * * *"],
  ["daily 9:00", "0 9 * * *"],
  ["Daily at 12am", "0 0 * * *"],
  ["weekdays 9am", "0 9 * * 1-5"],
  ["weekdays 12:30 PM", "30 12 * * 1-5"],
  ["daily 9:00 p.m.", "0 21 * * *"],
  ["monday 09:30", "30 9 * * 1"],
  ["Thursdays 5pm", "0 17 * * 4"],
  ["sun 23:59", "59 23 * * 0"],
  ["monthly 1 8:00", "0 8 1 * *"],
  ['"*/15 8-18 * * 1-5"', "*/15 8-18 * * 1-5"],
  ["“0 9 * * MON”", "0 9 * * MON"],
  ["0 9 29 2 *", "0 9 29 2 *"],
  ['"daily 9am"', "0 9 * * *"],
])("reads %s", (when, cron) => {
  expect(splitWhen(`${when} 10 biggest orders`)).toMatchObject({ when: { cron }, rest: "10 biggest orders" });
});

it.each([
  "sometimes",
  "daily",
  "daily 25:00",
  "daily 9:60",
  "daily 13pm",
  "monthly 32 8:00",
  "monthly 0 8:00",
  '"0 9 30 2 *"',
  '"* * * * * *"',
  "0 0 9 * * *",
  "daily 9:00 PST",
  "hourly at 30",
  "hourly on weekdays",
  "daily 9:00 except sunday",
  "daily 9:00 and 17:00",
  "daily 9:00 utc",
  "daily 9:00 UTC+2",
  "daily 9:00 Europe/London",
  '"@daily"',
  '"2030-01-01T09:00:00"',
])("refuses %s with examples", (when) => {
  expect(() => splitWhen(`${when} 10 biggest orders`)).toThrow("weekdays 9am");
});

it.each([
  "On weekdays, who orders most?",
  "Open/closed ratio",
  "est-ce que tout va bien ?",
  "monthly revenue",
])("leaves the question %j alone", (question) => {
  expect(splitWhen(`daily 9:00 ${question}`).rest).toBe(question);
});

/** Each run is found from the moment of the one before, as the scheduler does. */
function runs(when, from, count) {
  const times = [new Date(from)];
  while (times.length <= count) {
    times.push(
      ...nextRuns(splitWhen(when).when.cron, "America/New_York", new Date(times.at(-1).getTime() + 700), 1),
    );
  }
  return times.slice(1).map((time) => time.toISOString().slice(5, 16));
}

it("keeps to the local clock across both changes", () => {
  expect(runs("daily 9:00", "2027-03-13T00:00Z", 2)).toEqual(["03-13T14:00", "03-14T13:00"]);
  expect(runs("daily 9:00", "2027-11-06T00:00Z", 2)).toEqual(["11-06T13:00", "11-07T14:00"]);
});

it("runs once on a day that skips or repeats its time", () => {
  expect(runs("daily 2:30", "2027-03-13T12:00Z", 2)).toEqual(["03-14T07:00", "03-15T06:30"]);
  expect(runs("daily 1:30", "2027-11-06T12:00Z", 2)).toEqual(["11-07T05:30", "11-08T06:30"]);
  expect(runs("hourly", "2027-11-07T04:30Z", 3)).toEqual(["11-07T05:00", "11-07T06:00", "11-07T07:00"]);
});
