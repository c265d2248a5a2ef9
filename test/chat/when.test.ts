import { expect, it } from "vitest";
import { parseOrder } from "../../src/chat/schedules/order.js";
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
  ["every monday at 9am", "0 9 * * 1"],
  ["Every day 9:00", "0 9 * * *"],
  ["every weekday at noon:", "0 12 * * 1-5"],
  ["every 15 minutes", "*/15 * * * *"],
  ["every minute", "* * * * *"],
  ["every 60 min", "0 * * * *"],
  ["every 6 hours", "0 */6 * * *"],
  ["mon,thu 9am", "0 9 * * 1,4"],
  ["every Monday, Wednesday and Friday at 17:30", "30 17 * * 1,3,5"],
  ["fri-mon 9am", "0 9 * * 0,1,5,6"],
  ["weekly on tuesday 9am", "0 9 * * 2"],
  ["monthly last 9am", "0 9 L * *"],
  ["every month on the 2nd at 9am", "0 9 2 * *"],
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
  "every 45 minutes",
  "every 0 minutes",
  "every monday",
  "daily 9am, 5pm",
  '"daily 9am sharp"',
  "daily 9:00 UTC+2",
  "daily 9:00 Europe/Londn",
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

it.each([
  ["daily 9:00 Europe/London", "Europe/London"],
  ["daily 9:00 in america/new_york,", "America/New_York"],
  ["daily 9:00 utc", "UTC"],
  ['"0 9 * * * Asia/Kolkata"', "Asia/Kolkata"],
  ['"0 9 * * *" Asia/Kolkata', "Asia/Kolkata"],
])("reads the zone of %s", (when, zone) => {
  expect(splitWhen(`${when} Sales`)).toMatchObject({ when: { cron: "0 9 * * *", zone }, rest: "Sales" });
});

it.each([
  ["Failed? if above 500", { test: "above", amount: 500, isPercent: false }],
  ['"Failed?" if it goes over $1,500.50', { test: "above", amount: 1500.5, isPercent: false }],
  ["Failed?, if below -1.1k", { test: "below", amount: -1100, isPercent: false }],
  ["Failed? If UP 20%", { test: "up", amount: 20, isPercent: true }],
  ["Failed? if it is down by 2.5 %", { test: "down", amount: 2.5, isPercent: true }],
  ["Failed? if rate is above 5%", { test: "above", amount: 5, isPercent: true, column: "rate" }],
  ["Failed? when it is above 5", { test: "above", amount: 5, isPercent: false }],
  ["Failed? below 5", { test: "below", amount: 5, isPercent: false }],
  ["Failed?", undefined],
])("reads the condition of %s", (text, condition) => {
  const { question, condition: read } = parseOrder("watch", `hourly ${text}`);
  expect([question, read]).toEqual(["Failed?", condition]);
});

it.each([
  ["hourly Failed? if above 1,5", "as a condition"],
  ["hourly Failed? if up 20", "as a condition"],
  ["hourly Failed? if it gets bad", "as a condition"],
  ["hourly failures if above five", "as a condition"],
  ["hourly if above 5", "Add the question"],
  ["in #sales hourly Failed?", "command in #sales"],
  ["hourly in #sales-eu Failed?", "command in #sales-eu"],
  ["hourly Failed? in #sales", "command in #sales"],
  ["hourly Failed? to <#C1|sales> if above 5", "command in <#C1"],
  ["hourly Failed? if above 5 in #sales", "command in #sales"],
])("refuses the watch %s", (text, cause) => expect(() => parseOrder("watch", text)).toThrow(cause));

it.each([
  "How many messages are in #general?",
  "List the items in #1042",
  "Which orders, if any, are above 500?",
])("takes all of %j as the question", (question) =>
  expect(parseOrder("report", `hourly ${question}`).question).toBe(question),
);

it.each([
  ["revenue yesterday Asia/Tokyo", "revenue yesterday", "Asia/Tokyo"],
  ["How many orders? in UTC", "How many orders?", "UTC"],
  ["users in Asia/Tokyo", "users in Asia/Tokyo", undefined],
  ["orders since noon UTC", "orders since noon UTC", undefined],
])("looks for a zone at the end of %j", (text, question, zone) => {
  const order = parseOrder("report", `daily 9am ${text}`);
  expect([order.question, order.when.zone]).toEqual([question, zone]);
});

it("finds the last day of each month", () => {
  expect(runs("monthly last 9am", "2028-01-31T20:00Z", 2)).toEqual(["02-29T14:00", "03-31T13:00"]);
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
