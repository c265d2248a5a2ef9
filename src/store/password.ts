import { randomBytes } from "node:crypto";
import { chmod, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { LOOPBACK } from "./ownership.js";

// mongod takes this file as its `keyFile`, and then admits only whoever knows the content, as the user `__system`.
// A user of our own would have to be created through a server that is still open, and be stored among the data.

export function passwordFile(folder: string): string {
  return join(folder, "password");
}

async function readPassword(folder: string): Promise<string | undefined> {
  const text = await readFile(passwordFile(folder), "utf8").catch(() => "");
  return /^[\da-f]{64}$/.test(text) ? text : undefined;
}

/** For the folder's owner. A password is kept, so that the clients of the last server can log in to the next. */
export async function ensurePassword(folder: string): Promise<void> {
  const file = passwordFile(folder);
  if (!(await readPassword(folder))) await writeFile(file, randomBytes(32).toString("hex"), { mode: 0o600 });
  await chmod(file, 0o600);
}

/** It names no database. A server that an earlier release still runs has no password. */
export async function uriOf(folder: string, mongodPort: number): Promise<string> {
  const password = await readPassword(folder);
  const host = `${LOOPBACK}:${mongodPort}`;
  return password ? `mongodb://__system:${password}@${host}/?authSource=local` : `mongodb://${host}/`;
}
