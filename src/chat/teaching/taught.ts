import type { Action } from "../port/reply.js";

/** What a vote or a ruling did to memory, as plain sentences, and the buttons for what may follow. */
export interface Taught {
  notices: string[];
  offers: Action[];
}

/** Who is being told, and so how people are named and commands are written. */
export interface Audience {
  platform: string;
  /** What a command starts with there. */
  prefix: string;
}

export function told(notice: string, ...offers: [label: string, command: string][]): Taught {
  return {
    notices: [notice],
    offers: offers.map(([label, command]) => ({ kind: "command", label, command })),
  };
}

export function together(parts: Taught[]): Taught {
  return { notices: parts.flatMap(({ notices }) => notices), offers: parts.flatMap(({ offers }) => offers) };
}
