import { describe, expect, it } from "vitest";
import { parseHideList } from "../../src/mongo/visibility/hide-list.js";

describe("a hide list", () => {
  it.each([
    "people.ssn,*.email",
    " people.ssn ; *.email; ",
    "people.ssn\r\n*.email\n",
    "people.ssn\t*.email",
    '"people.ssn" "*.email"',
    "'people.ssn', '*.email'",
    "“people.ssn”, ‘*.email’",
    "`people.ssn` *.email",
    'people.ssn "*.email"',
    '["people.ssn","*.email"]',
    '[\n  "people.ssn",\n  "*.email"\n]',
    `'["people.ssn", "*.email"]'`,
    "[people.ssn, *.email]",
    "\ufeffpeople.ssn,\u200b*.email",
  ])("is read from %j", (text) => {
    expect(parseHideList(text)).toEqual(["people.ssn", "*.email"]);
  });

  it.each([
    ["people.Home Phone, people.Owner's name", ["people.Home Phone", "people.Owner's name"]],
    ["people.{ssn, dob},[ab]_[cd],cards[].number", ["people.{ssn,dob}", "[ab]_[cd]", "cards[].number"]],
    [
      ["people.a,b", "“payroll”", '["x", "y"]'],
      ["people.a,b", "payroll", "x", "y"],
    ],
    ["[]", []],
  ])("keeps the names in %j", (list, globs) => {
    expect(parseHideList(list)).toEqual(globs);
  });

  it.each([
    ['"people.ssn, *.email', "quote"],
    ["people.ssn”", "quote"],
    ["[people.ssn, *.email", "bracket"],
    ["people.{ssn,dob", "bracket"],
    ['{"fields": ["people.ssn"]}', "object"],
  ])("is refused as %j", (text, cause) => {
    expect(() => parseHideList(text)).toThrow(cause);
  });
});
