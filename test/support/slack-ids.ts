export const TOKENS = { bot: "xoxb-loopback", app: "xapp-loopback", signing: "loopback-signing-secret" };
export const MANGO = "UMANGO";
export const TEAM = "THOME";
export const FAMILIES = { channel: "channels", group: "groups", im: "im", mpim: "mpim" };
