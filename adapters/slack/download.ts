import type { WebClient } from "@slack/web-api";
import { MangoError } from "../../src/base/errors.js";
import type { SharedFile } from "../../src/chat/port/platform.js";
import { bodyWithin, DOWNLOAD_TIMEOUT_MS } from "../shared/download.js";
import type { SlackSettings } from "./api.js";

const MAX_REDIRECTS = 5;

/** Whether the bot token may be sent to this address. */
export function isSlacks(url: URL, apiUrl: string | undefined): boolean {
  const isOwnHost = url.protocol === "https:" && /(?:^|\.)slack(?:-gov)?\.com$/.test(url.host);
  return isOwnHost || (apiUrl !== undefined && url.origin === new URL(apiUrl).origin);
}

export async function download(
  client: WebClient,
  { botToken, apiUrl }: SlackSettings,
  { name, location }: SharedFile,
  maxBytes: number,
): Promise<Buffer> {
  // In a shared channel, an event gives only the file's id.
  const address =
    location && (location.url ?? (await client.files.info({ file: location.id })).file?.url_private_download);
  if (!address || !isSlacks(new URL(address), apiUrl)) {
    throw new MangoError(`I did not read ${name}: it is not kept in Slack. Upload it here instead.`);
  }

  // fetch would drop the token on a redirect, and Slack redirects among its own hosts.
  const signal = AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS);
  let url = new URL(address);
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const headers = isSlacks(url, apiUrl) ? { authorization: `Bearer ${botToken}` } : undefined;
    const response = await fetch(url, { headers, redirect: "manual", signal });
    const next = response.headers.get("location");
    const isSignInPage = response.headers.get("content-type")?.startsWith("text/html");
    if (!next && !(response.ok && isSignInPage)) return bodyWithin(response, name, maxBytes);
    await response.body?.cancel();
    if (!next) break;
    url = new URL(next, url);
  }
  throw new MangoError(
    `Slack would not let me read ${name}. The app needs the files:read scope: update it from manifest.yml and reinstall it.`,
  );
}
