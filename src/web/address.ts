import { isIP, isIPv6 } from "node:net";
import ipaddr from "ipaddr.js";
import { MangoError } from "../base/errors.js";

/** Outside this block, IPv6 has forms that wrap an IPv4 address and still count as unicast. */
const GLOBAL_IPV6 = ipaddr.IPv6.parseCIDR("2000::/3");
/** Public by its number, but on Azure it is the machine's own host. */
const AZURE_HOST = "168.63.129.16";

/** A host that may be fetched wherever it is. `*.corp.example` stands for its subdomains. */
export interface AllowedHost {
  hostname: string;
  /** Absent for any port. */
  port?: number;
}

export function isPublicAddress(address: string): boolean {
  if (!isIP(address)) return false;
  const parsed = ipaddr.parse(address);
  if (parsed.range() !== "unicast") return false;
  return parsed instanceof ipaddr.IPv6 ? parsed.match(GLOBAL_IPV6) : address !== AZURE_HOST;
}

export function parseAllowedHost(entry: string): AllowedHost {
  const host = isIPv6(entry) ? `[${entry}]` : entry.trim();
  const parts = /^(?<name>(?:\*\.)?[^\s*/\\:@?#]+|\[[\da-f:.]+\])(?::(?<port>\d+))?$/i.exec(host)?.groups;
  const url = URL.parse(`http://${host}`);
  if (!parts || !url) {
    throw new MangoError(
      `"${entry}" is not a host to allow: write it as wiki.corp, wiki.corp:8080 or *.corp.`,
    );
  }
  return { hostname: url.hostname, port: parts.port ? Number(parts.port) : undefined };
}

export function isAllowedHost(url: URL, allowed: AllowedHost[]): boolean {
  const urlPort = Number(url.port || (url.protocol === "https:" ? 443 : 80));
  return allowed.some(
    ({ hostname, port = urlPort }) =>
      port === urlPort &&
      (hostname.startsWith("*.") ? url.hostname.endsWith(hostname.slice(1)) : url.hostname === hostname),
  );
}

/** Why a URL may not be fetched, as far as its text shows. A name is judged later, by what it resolves to. */
export function urlObstacle(url: URL, allowed: AllowedHost[]): string | undefined {
  if (url.protocol !== "http:" && url.protocol !== "https:") return "only http and https URLs can be fetched";
  if (url.username || url.password) return "a URL with a user name or password cannot be fetched";
  const literal = url.hostname.replace(/^\[(.*)\]$/, "$1");
  return isIP(literal) && !isAllowedHost(url, allowed) ? addressObstacle(url.hostname, [literal]) : undefined;
}

/** One bad address refuses the host, since a connection may use any of them. */
export function addressObstacle(hostname: string, addresses: string[]): string | undefined {
  return addresses.every(isPublicAddress)
    ? undefined
    : `${hostname} is not a public address, and is not an allowed host`;
}
