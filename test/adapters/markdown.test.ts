import { expect, it } from "vitest";
import { drawReply } from "../../adapters/terminal/draw.js";
import { literal, replyOf } from "../../src/chat/port/reply.js";

const shown = (text) => drawReply(replyOf({ text }), { width: 80, colour: false });

it.each([
  "12*3 + 4*5 = 56",
  "(a+b)*2 and (c)*3",
  "3. März: 10\n7. März: 12",
  "1. Ann\n1. Bob\n3. Cy",
  "_id and user_id_ and __proto__",
  "> 100 orders",
  "+ 12% on March",
  "about ~5 to ~7",
])("keeps every character of %j", (text) => {
  expect(shown(text)).toBe(text);
});

it("still reads emphasis and bullets", () => {
  expect(shown("**France** is *first*, 合計は**12**件\n\n- one")).toBe(
    "France is first, 合計は12件\n\n• one",
  );
});

it("shows literal text as it is", () => {
  const text = "a *b* `c` [d](e) <f> \\g &amp; _h_ MANGO_MODEL ~~i~~";
  expect(shown(literal(text))).toBe(text);
});
