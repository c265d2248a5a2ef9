import { expect, it } from "vitest";
import {
  addressObstacle,
  isAllowedHost,
  isPublicAddress,
  parseAllowedHost,
  urlObstacle,
} from "../../src/web/address.js";

const words = (text) => text.trim().split(/\s+/);

it.each(words("8.8.8.8 172.32.0.1 100.128.0.1 2606:4700::1111"))("counts %s as public", (address) => {
  expect(isPublicAddress(address)).toBe(true);
});

it.each(
  words(`
  127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 168.63.129.16
  192.0.0.192 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 ::7f00:1 ::ffff:10.0.0.1 64:ff9b::a00:1
  2002:a00:1:: 2001::1 fe80::1 fd00:ec2::254 ff02::1 nonsense
`),
)("does not count %s as public", (address) => {
  expect(isPublicAddress(address)).toBe(false);
});

it.each([
  ["http://2130706433/", "not a public address"],
  ["http://0x7f.1/", "not a public address"],
  ["http://[::ffff:127.0.0.1]/", "not a public address"],
  ["file:///notes.txt", "only http and https"],
  ["data:text/plain,hi", "only http and https"],
  ["https://me:secret@example.com/", "user name or password"],
])("finds an obstacle in %s", (url, obstacle) => {
  expect(urlObstacle(new URL(url), [])).toContain(obstacle);
});

it("finds none in a public address, a name or an allowed address", () => {
  const allowed = ["10.0.0.7", "fd00::7"].map(parseAllowedHost);
  for (const url of words("https://8.8.8.8 https://example.com http://10.0.0.7:81 http://[fd00::7]")) {
    expect(urlObstacle(new URL(url), allowed)).toBeUndefined();
  }
});

it("refuses a name with one private address among public ones", () => {
  expect(addressObstacle("example.com", ["8.8.8.8"])).toBeUndefined();
  expect(addressObstacle("example.com", ["8.8.8.8", "10.0.0.1"])).toContain("not a public address");
});

it.each([
  ["Wiki.Corp", "https://wiki.corp:8443/a", true],
  ["wiki.corp", "https://wiki.corp.example.com", false],
  ["wiki.corp", "https://my.wiki.corp", false],
  ["wiki.corp:80", "http://wiki.corp", true],
  ["wiki.corp:80", "http://wiki.corp:27017", false],
  ["*.corp", "http://a.b.corp", true],
  ["*.corp", "http://evilcorp", false],
])("with %s allowed, %s is allowed: %s", (entry, url, expected) => {
  expect(isAllowedHost(new URL(url), [parseAllowedHost(entry)])).toBe(expected);
});

it.each(["", "*", "https://wiki.corp", "10.0.0.0/8", "wiki.corp:99999"])("refuses to allow %j", (entry) => {
  expect(() => parseAllowedHost(entry)).toThrow("is not a host to allow");
});
