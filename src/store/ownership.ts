import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFile, rename, writeFile } from "node:fs/promises";
import { type AddressInfo, createConnection, createServer } from "node:net";
import { join, parse } from "node:path";
import lockfile from "proper-lockfile";
import { z } from "zod";

export const LOOPBACK = "127.0.0.1";
const GREETING_TIMEOUT_MS = 1000;

const ownerSchema = z.object({
  id: z.string(),
  pid: z.int().positive(),
  command: z.string(),
  /** Where the owner greets whoever connects. The system frees a port the moment its process dies. */
  greetingPort: z.int().min(1).max(65_535),
  phase: z.enum(["starting", "running", "stopping"]),
  mongodPort: z.int().min(1).max(65_535).optional(),
});

/** The process that runs a folder's mongod, or that last did. */
export type Owner = z.infer<typeof ownerSchema>;

export interface Claim {
  readonly owner: Owner;
  update(change: Partial<Pick<Owner, "phase" | "mongodPort">>): Promise<void>;
  release(): void;
}

/** Takes `folder` for this process, unless it has a live owner. */
export async function claimFolder(folder: string): Promise<{ claim: Claim } | { heldBy: Owner }> {
  const file = join(folder, "owner.json");
  for (;;) {
    const last = await readOwner(file);
    if (last && (await isAlive(last, folder))) return { heldBy: last };

    // This lock expires by the clock, which a sleeping laptop would trip, so it guards only the handover.
    const unlock = await lockfile.lock(file, {
      realpath: false,
      stale: 4000,
      retries: { retries: 200, factor: 1, minTimeout: 50 },
    });
    try {
      const current = await readOwner(file);
      if (current?.id === last?.id) return { claim: await becomeOwner(file, folder, current?.mongodPort) };
    } finally {
      await unlock();
    }
  }
}

async function becomeOwner(file: string, folder: string, mongodPort: number | undefined): Promise<Claim> {
  const id = randomUUID();
  const greeter = createServer((socket) => socket.on("error", () => {}).end(greeting(id, folder)));
  await once(greeter.listen(0, LOOPBACK).unref(), "listening");
  const { port: greetingPort } = greeter.address() as AddressInfo;

  const owner: Owner = { id, pid: process.pid, command: command(), greetingPort, phase: "starting" };
  const claim: Claim = {
    owner,
    async update(change) {
      await writeFile(`${file}.new`, JSON.stringify(Object.assign(owner, change)), { mode: 0o600 });
      await rename(`${file}.new`, file);
    },
    release: () => void greeter.close(),
  };
  await claim.update({ mongodPort });
  return claim;
}

async function readOwner(file: string): Promise<Owner | undefined> {
  try {
    return ownerSchema.parse(JSON.parse(await readFile(file, "utf8")));
  } catch {
    // Missing, or cut short by a power failure: neither leaves an owner.
    return undefined;
  }
}

/** A pid alone proves nothing: a restarted container hands out the same ones again. */
function isAlive(owner: Owner, folder: string): Promise<boolean> {
  return new Promise((resolve) => {
    let heard = "";
    const socket = createConnection({
      host: LOOPBACK,
      port: owner.greetingPort,
      timeout: GREETING_TIMEOUT_MS,
    })
      .setEncoding("utf8")
      .on("data", (text: string) => (heard += text))
      .on("error", () => {})
      .on("close", () => resolve(heard === greeting(owner.id, folder)))
      .on("timeout", () => {
        // A busy or suspended owner still holds its port, and says nothing.
        resolve(exists(owner.pid));
        socket.destroy();
      });
  });
}

/** Names the folder, so that a copy of it does not inherit its owner. */
function greeting(id: string, folder: string): string {
  return `${id} ${folder}`;
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

/** The program and its subcommand. Other arguments may be someone's question. */
function command(): string {
  const [, script = process.title, subcommand = ""] = process.argv;
  return [parse(script).name, ...(/^[a-z]+$/.exec(subcommand) ?? [])].join(" ");
}
