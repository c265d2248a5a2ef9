import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import type { MongoBinaryOpts } from "mongodb-memory-server-core/lib/util/MongoBinary.js";
import lockfile from "proper-lockfile";
import which from "which";
import { MangoError, messageOf } from "../base/errors.js";
import { isAtLeast, OLDEST_SERVER } from "./versions.js";

const CONDA_PACKAGE = "mongodb=8.0";
const DOWNLOAD_VERSION = "8.0.23";

/** For each version of the storage engine, newest first, the oldest mongod that opens its files. */
const OLDEST_READERS = [
  ["12.0", "8.1"],
  ["11.3", "8.0"],
  ["11.2", "7.0"],
] as const;

/** The path of a mongod that can open `dbPath`, installing one if need be. `say` hears of anything slow. */
export async function findMongod(say: (line: string) => void, dbPath?: string): Promise<string> {
  // Any recent mongod will do, so the library's warning about another version is noise.
  process.env.MONGOMS_SYSTEM_BINARY_VERSION_CHECK ??= "false";

  const configured = process.env.MONGOMS_SYSTEM_BINARY;
  if (configured) {
    if (existsSync(configured)) return configured;
    throw new MangoError(`MONGOMS_SYSTEM_BINARY names ${configured}, which does not exist.`);
  }

  const prefix = join(homedir(), ".cache", "mango", "mongodb-8.0");
  const found = (await usableOnPath(dbPath, say)) ?? installedIn(prefix);
  if (found) return found;

  const download = await downloadOptions();
  const { DryMongoBinary, MongoBinary } = await import("mongodb-memory-server-core");
  const downloaded = await DryMongoBinary.locateBinary(download);
  if (downloaded) return downloaded;

  try {
    const micromamba = await which("micromamba", { nothrow: true });
    if (!micromamba) {
      say(`Downloading MongoDB ${DOWNLOAD_VERSION}. This happens once.`);
      return await MongoBinary.getPath(download);
    }
    say("Installing MongoDB 8.0 from conda-forge. This happens once, and can take a minute.");
    return await installFromCondaForge(micromamba, prefix);
  } catch (error) {
    const cause = messageOf(error).trim().split("\n").at(-1);
    throw new MangoError(`Could not install MongoDB (${cause}); put mongod on PATH and try again.`, {
      cause: error,
    });
  }
}

async function usableOnPath(
  dbPath: string | undefined,
  say: (line: string) => void,
): Promise<string | undefined> {
  const binary = await which("mongod", { nothrow: true });
  if (!binary) return undefined;
  const { stdout } = await promisify(execFile)(binary, ["--version"]).catch(() => ({ stdout: "" }));
  const version = /db version v(\S+)/.exec(stdout)?.[1];
  const least = await oldestFor(dbPath);
  if (version && isAtLeast(version, least)) return binary;
  say(
    `Not using ${binary}: ${version ? `it is ${version}, and ${least} or later is needed` : "it does not run"}.`,
  );
  return undefined;
}

async function oldestFor(dbPath: string | undefined): Promise<string> {
  const stamp = dbPath ? await readFile(join(dbPath, "WiredTiger.turtle"), "utf8").catch(() => "") : "";
  const engine = /WiredTiger (\d+\.\d+)/.exec(stamp)?.[1] ?? "0";
  return OLDEST_READERS.find(([written]) => isAtLeast(engine, written))?.[1] ?? OLDEST_SERVER;
}

/** MongoDB has no Debian build for Arm, and its Ubuntu one runs there. */
async function downloadOptions(): Promise<MongoBinaryOpts & { version: string }> {
  const system = await readFile("/etc/os-release", "utf8").catch(() => "");
  const isArmDebian = process.arch === "arm64" && /^ID=debian$/m.test(system);
  return {
    version: DOWNLOAD_VERSION,
    ...(isArmDebian && { os: { os: "linux", dist: "ubuntu", release: "22.04" } }),
  };
}

function binaryIn(prefix: string): string {
  return process.platform === "win32"
    ? join(prefix, "Library", "bin", "mongod.exe")
    : join(prefix, "bin", "mongod");
}

/** Exists from before an install's first file until after its last. */
const unfinishedMarker = (prefix: string): string => `${prefix}.unfinished`;

function installedIn(prefix: string): string | undefined {
  return existsSync(binaryIn(prefix)) && !existsSync(unfinishedMarker(prefix)) ? binaryIn(prefix) : undefined;
}

async function installFromCondaForge(micromamba: string, prefix: string): Promise<string> {
  await mkdir(dirname(prefix), { recursive: true });
  const release = await lockfile.lock(prefix, { realpath: false, retries: { retries: 600, factor: 1 } });
  try {
    if (!installedIn(prefix)) {
      await writeFile(unfinishedMarker(prefix), "");
      await rm(prefix, { recursive: true, force: true });
      const channel = ["--override-channels", "--channel", "conda-forge"];
      await promisify(execFile)(micromamba, ["create", "-y", "-q", "-p", prefix, ...channel, CONDA_PACKAGE]);
      await rm(unfinishedMarker(prefix));
    }
    return binaryIn(prefix);
  } finally {
    await release();
  }
}
