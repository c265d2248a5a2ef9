import { MangoError } from "../../src/base/errors.js";
import type { Click } from "../../src/chat/port/platform.js";
import type { Reply } from "../../src/chat/port/reply.js";
import { peopleIn } from "../shared/layout.js";
import type { Directory } from "./directory.js";
import { drawWithFallbacks, type Page, STYLES } from "./draw.js";

const TIMEOUT_MS = 15_000;

/** Answers a command or a click through its response URL, which only its maker sees. */
export async function respond(address: Click["address"], reply: Reply, directory: Directory): Promise<void> {
  const names = await directory.names(peopleIn(reply));
  for (const style of STYLES) {
    const [first, ...others] = drawWithFallbacks(reply, { purpose: "command", style, names });
    if (first && !(await send(address, first.page))) continue;
    for (const { page, asText } of others) {
      if (await send(address, page)) continue;
      for (const text of asText())
        if (!(await send(address, text))) throw new MangoError("Slack refused a part of the response.");
    }
    return;
  }
  throw new MangoError("Slack refused the response.");
}

/** False if Slack refuses it. A response URL does not say what it disliked; the blocks are the likely cause. */
async function send({ url = "", thread }: Click["address"], page: Page): Promise<boolean> {
  const response = await fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json" },
    signal: AbortSignal.timeout(TIMEOUT_MS),
    body: JSON.stringify({
      ...page,
      response_type: "ephemeral",
      // Otherwise the response to a click replaces the message that has the button.
      replace_original: false,
      thread_ts: thread,
      unfurl_links: false,
      unfurl_media: false,
    }),
  });
  await response.body?.cancel();
  return response.ok;
}
