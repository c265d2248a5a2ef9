import { MongoMissingDependencyError, MongoServerError } from "mongodb";
import { MangoError, messageOf } from "../base/errors.js";
import { OLDEST_SERVER } from "./versions.js";

const UNAUTHORIZED = 13;
/** AuthenticationFailed, and what Atlas sends in its place. */
const BAD_CREDENTIALS = new Set<unknown>([18, 8000]);

const ESCAPING = "percent-encode any @ : / ? # or % in its password";

function invalidUri(setting: string, advice: string): MangoError {
  return new MangoError(`${setting} is not a valid MongoDB connection string; ${advice}.`);
}

/** For a URI that the driver would not parse. */
export function uriError(error: unknown, uri: string, setting: string): MangoError {
  // The driver's message may quote the URI, so neither it nor the error is passed on.
  if (!/^mongodb(\+srv)?:\/\//.test(uri))
    return invalidUri(setting, "start it with mongodb:// or mongodb+srv://");
  const aboutOptions = /option|must be|unable to parse/i.test(messageOf(error)) && uri.includes("?");
  return invalidUri(
    setting,
    aboutOptions ? 'check its options, after the "?"' : `check its host, and ${ESCAPING}`,
  );
}

/** For a server that could not be reached or logged in to. */
export function connectionError(error: unknown, uri: string, setting: string): MangoError {
  // In a URI with a stray "@", the driver takes a part of the password for the host, and quotes it.
  const hosts = /^[^/]+\/\/(?:[^@/?]*@)?([^@/?]+)[^@]*$/.exec(uri)?.[1];
  if (!hosts && !(error instanceof MongoServerError)) return invalidUri(setting, ESCAPING);
  const server = hosts ? `MongoDB at ${hosts}` : "MongoDB";
  return new MangoError(explain(error, server, setting), { cause: error });
}

function explain(error: unknown, server: string, setting: string): string {
  if (error instanceof MongoServerError) {
    // Atlas gives a missing user the code of a wrong password.
    if (error.code === UNAUTHORIZED || /not allowed to do action/.test(error.message))
      return `${server} needs a user name and password in ${setting}.`;
    if (BAD_CREDENTIALS.has(error.code)) {
      return `${server} rejected the user name or password in ${setting}; check them, and its authSource.`;
    }
  }
  const missing = [...causesOf(error)].find((cause) => cause instanceof MongoMissingDependencyError);
  if (missing) {
    const name = missing.dependencyName;
    return `An option in ${setting} needs the package ${name}. Run: npm install ${name}`;
  }
  const reasons = [...causesOf(error)].map(messageOf).join(" ");
  if (/maximum wire version/.test(reasons))
    return `${server} is too old: Mango needs ${OLDEST_SERVER} or later.`;
  if (/alert number 80|alert internal error/i.test(reasons)) {
    return `${server} broke off the TLS handshake, as Atlas does for an address that is not on its IP access list; add this machine's address there.`;
  }
  if (/ENOENT|EACCES|EISDIR/.test(reasons)) return `Could not read a TLS file that ${setting} names.`;
  if (/\b(TLS|SSL)\b|certificate/i.test(reasons)) {
    return `Could not set up TLS with ${server}; check the server's certificate and the tls options in ${setting}.`;
  }
  return `Could not reach ${server} (${networkFault(reasons) ?? messageOf(error).split("\n")[0]}); check ${setting}.`;
}

function networkFault(reasons: string): string | undefined {
  if (/ECONNREFUSED/.test(reasons) && !/query(Srv|Txt)/.test(reasons)) return "it refused the connection";
  if (/ENOTFOUND|EAI_AGAIN|query(Srv|Txt)/.test(reasons)) return "its name was not found";
  if (/ECONNRESET|closed/.test(reasons)) return "it hung up, as a server that requires tls=true does";
  if (/timed out/i.test(reasons)) return "it did not answer in time";
  return undefined;
}

export function causesOf(error: unknown): Set<Error> {
  const causes = new Set<Error>();
  for (let next = error; next instanceof Error && !causes.has(next); next = next.cause) causes.add(next);
  return causes;
}
