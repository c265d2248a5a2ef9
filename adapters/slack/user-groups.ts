import type { WebClient } from "@slack/web-api";
import { MangoError, messageOf } from "../../src/base/errors.js";
import type { Platform } from "../../src/chat/port/platform.js";
import { Recent } from "../shared/recent.js";
import { refusalOf } from "./api.js";

const LIFETIME_MS = 120_000;

/** One call lists every group with its members, since Slack allows only about twenty calls a minute. */
export function userGroups(client: WebClient): Platform["groupsOf"] {
  const listing = new Recent(LIFETIME_MS, async () => {
    const { usergroups = [] } = await client.usergroups.list({ include_users: true });
    return new Map(usergroups.map(({ id, users }) => [id, new Set(users)]));
  });
  return async (user, among) => {
    // Never a `TokenRefusedError`: without this scope, replies can still be delivered.
    const members = await listing.get("").catch((error: unknown) => {
      const cause = refusalOf(error) === "missing_scope" ? "the app lacks usergroups:read" : messageOf(error);
      throw new MangoError(`Slack did not list its user groups (${cause}).`);
    });
    // Taking such a group for empty would free its members from its rules.
    const unknown = among.find((id) => !members.has(id));
    if (unknown) throw new MangoError(`Slack has no user group ${unknown}, or it is disabled.`);
    return among.filter((id) => members.get(id)?.has(user));
  };
}
