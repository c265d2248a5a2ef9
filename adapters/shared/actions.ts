import type { Action } from "../../src/chat/port/reply.js";

const PREFIX = "mango:";
const COMMAND = `${PREFIX}command:`;
const KINDS = ["query", "stop", "up", "down", "csv"] as const;

/** A button's id says all that it does, so a click works on any replica and after a restart. */
export function actionId(action: Action): string {
  return action.kind === "command" ? COMMAND + action.command : PREFIX + action.kind;
}

export function actionOf(id: string): Action | undefined {
  if (id.startsWith(COMMAND)) return { kind: "command", label: "", command: id.slice(COMMAND.length) };
  const kind = KINDS.find((each) => id === PREFIX + each);
  return kind && { kind };
}
