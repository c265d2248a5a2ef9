import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import lockfile from "proper-lockfile";
import which from "which";
import { MangoError, messageOf } from "../base/errors.js";

const CONDA_PACKAGE = "mongodb=8.0";
const DOWNLOAD_VERSION = "8.0.23";

/** The path of a mongod, installing one if need be. `say` hears of anything slow. */
export async function findMongod(say: (line: string) => void): Promise<string> {
  // Any recent mongod will do, so the library's warning about another version is noise.
  process.env.MONGOMS_SYSTEM_BINARY_VERSION_CHECK ??= "false";

  const configured = process.env.MONGOMS_SYSTEM_BINARY;
  if (configured) {
    if (existsSync(configured)) return configured;
    throw new MangoError(`MONGOMS_SYSTEM_BINARY names ${configured}, which does not exist.`);
  }

  const prefix = join(homedir(), ".cache", "mango", "mongodb-8.0");
  const found = (await which("mongod", { nothrow: true })) ?? installedIn(prefix);
  if (found) return found;

  const { DryMongoBinary, MongoBinary } = await import("mongodb-memory-server-core");
  const downloaded = await DryMongoBinary.locateBinary({ version: DOWNLOAD_VERSION });
  if (downloaded) return downloaded;

  try {
    const micromamba = await which("micromamba", { nothrow: true });
    if (!micromamba) {
      say(`Downloading MongoDB ${DOWNLOAD_VERSION}. This happens once.`);
      return await MongoBinary.getPath({ version: DOWNLOAD_VERSION });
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

const binaryIn = (prefix: string): string => join(prefix, "bin", "mongod");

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
