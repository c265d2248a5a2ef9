import { randomUUID } from "node:crypto";
import type { z } from "zod";
import type { Button } from "../adapters/chat-server.js";
import { renderDiscord } from "./discord-markdown.js";
import {
  buttonsIn,
  callback,
  followUp,
  messageEdit,
  parsed,
  Refusal,
  slashCommand,
} from "./discord-requests.js";

const ACK_TIMEOUT_MS = 3000;
const EPHEMERAL = 64;

export interface Interaction {
  token: string;
  deadline: number;
  acknowledged: boolean;
  /** As the asker sees them. */
  pages: string[];
  buttons: Button[];
  choices?: string[];
  isClick?: boolean;
}

type Response = Pick<Interaction, "pages" | "buttons">;

/** The registered /mango, and the life of each use of it. */
export class DiscordCommands {
  registered?: z.output<typeof slashCommand>;
  readonly #uses = new Map<string, Interaction>();

  register(body: unknown) {
    this.registered = parsed(slashCommand, body);
    return { ...this.registered, id: "1", type: 1 };
  }

  /** Fills in the form as a client would, and like a client refuses what does not fit it. */
  begin(text: string, typing: boolean, response: Response) {
    const words = text.split(" ");
    const entries = this.registered?.options ?? [];
    const group = entries.filter((each) => each.type === 2).find((each) => each.name === words[0]);
    const name = words.splice(0, group ? 2 : 1).at(-1);
    const offered = group?.options ?? entries.filter((each) => each.type === 1);
    const declared = offered.find((each) => each.name === name)?.options;
    if (!declared || (declared.length === 0 && words.length > 0)) {
      throw new Error(`Discord does not offer /mango ${text}`);
    }
    const options = declared.flatMap((option, index) => {
      const value = words.slice(index, index === declared.length - 1 ? undefined : index + 1).join(" ");
      if (typing) return option.autocomplete ? { type: 3, name: option.name, value, focused: true } : [];
      if (value === "" && option.required)
        throw new Error(`Discord requires ${option.name} in /mango ${name}`);
      return value === "" ? [] : { type: 3, name: option.name, value };
    });
    const use = this.open(response);
    // People fill in options in any order.
    const subcommand = { type: 1, name, options: options.reverse() };
    const entry = group ? { type: 2, name: group.name, options: [subcommand] } : subcommand;
    return { use, data: { id: "1", name: "mango", type: 1, options: [entry] } };
  }

  open({ pages, buttons }: Response): Interaction {
    const use = {
      token: randomUUID(),
      deadline: Date.now() + ACK_TIMEOUT_MS,
      acknowledged: false,
      pages,
      buttons,
    };
    this.#uses.set(use.token, use);
    return use;
  }

  acknowledge(token: string, body: unknown): undefined {
    const use = this.#uses.get(token);
    if (use?.acknowledged) throw new Refusal(40060);
    if (!use || Date.now() > use.deadline) throw new Refusal(10062);
    const response = parsed(callback, body);
    if (response.type === 8) use.choices = response.data.choices.map(({ value }) => value);
    else if (response.type === 6) use.isClick = true;
    else if (!response.data) throw new Refusal(50035, "a command was answered in public");
    use.acknowledged = true;
  }

  respond(token: string, body: unknown, original: boolean) {
    const use = this.#uses.get(token);
    if (!use?.acknowledged) throw new Refusal(10015, "a response before the acknowledgement");
    if (use.isClick && original) throw new Refusal(50035, "a response replaced the message with the button");
    const {
      content,
      components,
      allowed_mentions,
      flags = 0,
    } = parsed(original ? messageEdit : followUp, body);
    if (content.trim() === "") throw new Refusal(50006, "an empty response");
    if (!original && !(flags & EPHEMERAL)) throw new Refusal(50035, "a command was answered in public");
    use.pages[original ? 0 : use.pages.length] = renderDiscord(content, allowed_mentions).text;
    use.buttons.push(...buttonsIn(components));
    return { content };
  }
}
