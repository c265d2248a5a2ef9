import { MangoError } from "../../base/errors.js";
import { type Trigger, splitCondition } from "./watch/condition.js";
import { inZone, splitWhen, type When, ZONE_NAME } from "./when.js";

/** Digits alone, as in "items in #1042", name no channel unless they are as long as Discord's ids. */
const CHANNEL = String.raw`(?:in|to|into)\s+(?<channel><#[^>]+>|#(?!\d{1,15}\b)[^\s?]+)`;
const NAMES_CHANNEL = new RegExp(
  String.raw`^(?:post\s+)?${CHANNEL}(?=\s|$)|\s${CHANNEL.replace("<channel>", "<last>")}$`,
  "i",
);
/** With no question mark before it, "in Europe/Oslo" or "UTC" may belong to the question. */
const ZONE_AT_END = new RegExp(
  String.raw`(?:(?<=\?) (?:in )?|(?<! (?:in|is|for|from|of|to)) (?=\w+/))(${ZONE_NAME})$`,
  "i",
);

/** What a person asks to have scheduled. */
export interface Order {
  kind: "report" | "watch";
  when: When;
  question: string;
  condition?: Trigger | undefined;
}

/** Reads "hourly How many jobs failed? if above 500". Throws a `MangoError` that says what to write. */
export function parseOrder(kind: Order["kind"], typed: string): Order {
  const text = typed.replaceAll(/\s+/g, " ").trim();
  refuseOtherChannel(text);
  const { when, rest } = splitWhen(text);
  refuseOtherChannel(rest);
  const { before, condition } = splitCondition(unquoted(rest));
  refuseOtherChannel(before);
  if (condition && kind === "report")
    throw new MangoError("A schedule posts every time, so it takes no condition. Use watch in its place.");

  const [zoneText = "", zone] = (!when.zone && ZONE_AT_END.exec(before)) || [];
  const question = unquoted(before.slice(0, before.length - zoneText.length));
  if (!question) {
    throw new MangoError(
      `Add the question after the time, as in: ${when.label} How many orders came in yesterday?`,
    );
  }
  return { kind, when: zone ? inZone(when, zone) : when, question, condition };
}

function refuseOtherChannel(text: string): void {
  const groups = NAMES_CHANNEL.exec(text)?.groups;
  if (!groups) return;
  const ifQuestion = groups.last ? " If that is part of the question, end it with a question mark." : "";
  throw new MangoError(
    `I post only in the channel where the command is given, since each channel has its own rules on what may be shown. ` +
      `Give the command in ${groups.channel ?? groups.last}.${ifQuestion}`,
  );
}

function unquoted(text: string): string {
  return /^["“'‘`]([^"“”`]+)["”'’`]$/.exec(text)?.[1]?.trim() ?? text;
}
