import { clip } from "../../base/text.js";
import { literal, type Reply, replyOf } from "../port/reply.js";
import { type Finding, FINDINGS, review } from "../review/review.js";
import { excerpt } from "../teaching/note-effects.js";
import { type CommandSpec, requireTeacher } from "./call.js";

const LISTED_OF_A_KIND = 8;
const CLAUSE_CHARS = 300;

export function reviewReply(findings: Finding[], most = Infinity): Reply {
  const sections = Object.entries(FINDINGS).flatMap(([kind, heading]) => {
    const own = findings.filter((finding) => finding.kind === kind);
    const more = own.length > most ? [`- And ${own.length - most} more.`] : [];
    return own.length > 0
      ? [[`**${heading}**\n`, ...own.slice(0, most).map(lineOf), ...more].join("\n")]
      : [];
  });
  return replyOf({ text: sections.join("\n\n") || "Nothing needs a review." });
}

function lineOf({ id, scope, question, problem, reasons = [], advice }: Finding): string {
  const clause = (text: string): string =>
    clip(text.replaceAll(/\s+/g, " ").replace(/\.$/, ""), CLAUSE_CHARS);
  const said = reasons.map((reason) => ` Reason: ${clause(reason)}.`).join("");
  return `- ${id ? `\`${id}\` ` : ""}${literal(`${excerpt(question)}${scope ? ` (in ${scope})` : ""}: ${clause(problem)}.${said} ${advice}`)}`;
}

export const REVIEW_COMMAND: CommandSpec = {
  name: "review",
  description: "What went wrong, and what is asked often",
  arguments: [],
  async run(caller) {
    requireTeacher(caller);
    return reviewReply(await review(caller), LISTED_OF_A_KIND);
  },
};
