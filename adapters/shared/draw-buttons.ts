import { clip } from "../../src/base/text.js";
import type { Action } from "../../src/chat/port/reply.js";
import { oneLine } from "./parts.js";

export interface Button {
  label: string;
  /** Comes back with a click: as `value` on Slack, and as `custom_id` on Discord. */
  code: string;
  isDanger: boolean;
}

const LABELS = {
  query: "Show query",
  stop: "Stop",
  up: "👍",
  down: "👎",
  csv: "CSV",
  reask: "Not what I meant",
};
const MAX_LABEL_LENGTH = 75;

/** An action whose code is longer than a platform takes gets no button: half a command is another command. */
export function buttonsOf(actions: Action[], maxCodeLength: number): Button[] {
  const byCode = new Map(actions.map(buttonOf).map((button) => [button.code, button]));
  return [...byCode.values()].filter(({ code }) => code.length <= maxCodeLength);
}

function buttonOf(action: Action): Button {
  if (action.kind === "command") {
    const label = clip(oneLine(action.label), MAX_LABEL_LENGTH) || "Run";
    return { label, code: `command:${action.command}`, isDanger: false };
  }
  if (action.kind === "ask") {
    const { turn, text } = action;
    return { label: clip(oneLine(text), MAX_LABEL_LENGTH), code: `ask:${turn}:${text}`, isDanger: false };
  }
  const { kind, turn = "" } = action;
  return { label: LABELS[kind], code: `${kind}:${turn}`, isDanger: kind === "stop" };
}

/** The action that a clicked button's code stands for. A command's label does not come back. */
export function actionOf(code: string): Action | undefined {
  const [, kind = "", rest = ""] = /^(\w+):(.*)$/s.exec(code) ?? [];
  if (kind === "command") return { kind, label: "", command: rest };
  if (kind === "ask") return { kind, turn: rest.split(":")[0] ?? "", text: rest.replace(/^[^:]*:?/, "") };
  return isBuiltIn(kind) ? { kind, ...(rest && { turn: rest }) } : undefined;
}

function isBuiltIn(kind: string): kind is keyof typeof LABELS {
  return Object.hasOwn(LABELS, kind);
}
