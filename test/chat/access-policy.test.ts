import { describe, expect, it } from "vitest";
import { accessSchema, idleReveals } from "../../src/chat/access/access.js";
import { admit, operatorPolicy } from "../../src/chat/access/policy.js";

const DM = { kind: "dm" };
const SHARED = { external: true };
const OUTSIDER = { external: true };
const GUEST = { external: true, guest: true };

/** Ann asks in the public channel C, unless `channel` or `user` says otherwise. */
function admitted(config, channel = {}, user = {}): any {
  return admit(accessSchema.parse(config), {
    platform: "slack",
    channel: { id: "C", kind: "public", external: false, ...channel },
    user: { id: "ann", external: false, ...user },
  });
}
const here = (rules) => ({ channels: { C: rules } });
const annListed = { outsiders: { people: ["ann"] } };

describe("who is answered", () => {
  it.each([
    ["anyone, by default", {}],
    ["a listed channel", { allow: { channels: ["C"] } }],
    ["a DM, whatever channels are listed", { allow: { channels: ["X"] } }, DM],
    [
      "a channel's own people, in place of the default",
      { allow: { people: [] }, ...here({ people: ["ann"] }) },
    ],
    ["someone whom only another channel leaves out", { channels: { CX: { people: [] } } }],
    ["a listed shared channel", { allow: { channels: [] }, outsiders: { channels: ["C"] } }, SHARED],
    ["a listed outsider's DM", { ...annListed, allow: { people: [] } }, { ...DM, ...SHARED }, OUTSIDER],
    ["a listed guest", annListed, {}, GUEST],
  ])("admits %s", (_, ...given) => expect(admitted(...given)).toHaveProperty("hide"));

  it.each([
    ["in this channel", { allow: { channels: ["X"] } }],
    ["in this channel", { allow: { channels: ["X"] } }, { kind: "private" }],
    ["in this channel", { ...annListed, allow: { channels: ["X"] } }, {}, GUEST],
    ["not among", { allow: { people: ["bob"] } }],
    ["not among", { allow: { people: ["bob"] } }, DM],
    ["not among", here({ people: ["bob"] })],
    ["not among", { allow: { people: ["ann"] }, ...here({ people: [] }) }],
    ["not among", { ...annListed, ...here({ people: ["bob"] }) }, {}, OUTSIDER],
    ["direct messages", { directMessages: false }, DM],
    ["direct messages", { ...annListed, directMessages: false }, DM, OUTSIDER],
    ["shared with another", { allow: { channels: ["C"] } }, SHARED],
    ["shared with another", annListed, SHARED, OUTSIDER],
    ["shared with another", {}, { ...DM, ...SHARED }],
    ["from another organisation", { outsiders: { channels: ["C"] } }, SHARED, OUTSIDER],
    ["guests", { allow: { channels: ["X"] } }, DM, GUEST],
    ["guests", { allow: { people: ["ann"] } }, {}, GUEST],
    ["could not check", annListed, {}, { external: true, unknown: true }],
  ])("refuses with %j under %j", (reason, ...given) => {
    expect(admitted(...given)).toEqual({ refusal: expect.stringContaining(reason) });
  });
});

it.each([
  [true, {}],
  [true, { teachers: ["ann"] }],
  [false, { teachers: ["bob"] }],
  [false, { teachers: ["bob"], ...here({}) }],
  [true, { teachers: ["bob"], ...here({ teachers: ["ann"] }) }],
  [false, { teachers: ["ann"], ...here({ teachers: ["bob"] }) }],
])("lets Ann teach: %s under %j", (canTeach, config) => expect(admitted(config).canTeach).toBe(canTeach));

it.each([
  ["a public channel", ["shared"], {}],
  ["a public channel with its own rules", ["shared", "slack:C"], here({})],
  ["a private channel", ["shared", "slack:C"], {}, { kind: "private" }],
  ["a DM", ["shared", "slack:C"], {}, DM],
  ["a private thread", ["shared", "slack:C", "slack:T"], {}, { privateThread: "T" }],
  ["a shared channel", ["slack:C"], { outsiders: { channels: ["C"] } }, SHARED],
  ["a guest", ["slack:C"], annListed, {}, GUEST],
])("gives %s the scopes %j, and writes to the last", (_, read, ...given) => {
  expect(admitted(...given).scope).toEqual({ read, write: read.at(-1) });
});

describe("what is hidden", () => {
  const config = {
    hide: { collections: ["pay", "logs"], fields: ["*.email", "*.ssn"] },
    rows: { "*": { tenant: 1 } },
    ...here({
      reveal: { collections: ["pay"], fields: ["*.email"] },
      hide: { collections: ["orders"], fields: ["*.total"] },
      rows: { "*": { region: "EMEA" } },
    }),
  };
  const everywhere = { ...config.hide, secrets: true, rows: [{ collections: "*", filter: { tenant: 1 } }] };

  it("follows a channel's own hide and reveal, and adds its rows to the default", () => {
    expect(admitted(config).hide).toEqual({
      collections: ["logs", "orders"],
      fields: ["*.ssn", "*.total"],
      secrets: true,
      rows: [...everywhere.rows, { collections: "*", filter: { region: "EMEA" }, set: "channel" }],
    });
  });

  it("is the default in other channels, and for the operator", () => {
    expect(admitted(config, { id: "X" }).hide).toEqual(everywhere);
    expect(operatorPolicy(accessSchema.parse(config)).hide).toEqual(everywhere);
  });

  it("includes secrets unless the file says otherwise", () => {
    expect(admitted({ hide: { secrets: false } }).hide.secrets).toBe(false);
  });

  it("is read as people type it, in a reveal too", () => {
    const access = accessSchema.parse({
      hide: { fields: ["“a.b”"] },
      ...here({ reveal: { fields: ["'a.b'"] } }),
    });
    expect([access.hide.fields, idleReveals(access)]).toEqual([["a.b"], []]);
  });

  it.each([
    [{ hide: { fields: ['"a.b'] } }, "no partner"],
    [{ rows: { accounts: "EMEA" } }, "expected a filter"],
    [{ rows: { accounts: [{ region: "EMEA" }] } }, "expected a filter"],
    [here({ rows: [{ region: "EMEA" }] }), "expected collections"],
  ])("refuses %j", (wrong, cause) => expect(() => accessSchema.parse(wrong)).toThrow(cause));
});
