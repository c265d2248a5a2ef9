import { type Logger, pino } from "pino";
import type { Access } from "../../src/chat/access/access.js";
import { platformGroups } from "../../src/chat/access/members.js";
import type { Finding, Platform } from "../../src/chat/port/platform.js";
import { failed, ok } from "./findings.js";

type Open = (logger: Logger, say: () => void) => Promise<Platform>;

/** While a user group in `groups` cannot be listed, every question is refused. */
export async function checkUserGroups(access: Access, openSlack: Open | undefined): Promise<Finding[]> {
  const [subject, ids] = ["Slack user groups", platformGroups(access, "slack")];
  if (!openSlack || ids.length === 0) return [];
  const slack = await openSlack(pino({ level: "silent" }), () => {});
  try {
    await slack.groupsOf("", ids);
    return [ok(subject, `Listed the members of ${ids.join(", ")}.`)];
  } catch (error) {
    return [
      failed(subject, error, 'Reinstall the app with manifest.yml, or correct "groups" in MANGO_CONFIG.'),
    ];
  } finally {
    await slack.stop();
  }
}
