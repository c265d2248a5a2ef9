import { spawn } from "node:child_process";
import { once } from "node:events";
import { homedir } from "node:os";
import { fileURLToPath } from "node:url";

const MANGO = fileURLToPath(new URL("../../dist/bin/mango.js", import.meta.url));
/** A developer's own settings must not reach the product under test, and neither may the real services. */
const INHERITED = /^(PATH|HOME|USER|TMPDIR|XDG_CACHE_HOME|MONGOMS_\w+)$/;
const NOWHERE = "http://127.0.0.1:9";

export function environmentWith(env: object): Record<string, string> {
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED.test(name)));
  return { HOME: homedir(), ANTHROPIC_BASE_URL: NOWHERE, EXA_BASE_URL: NOWHERE, ...inherited, ...env };
}

/** Starts the built `mango` command. `cwd` should be a scratch folder, so that no `.env` is read. */
export function spawnMango(
  args: string[],
  { env = {}, cwd, bin = MANGO }: { env?: object; cwd: string; bin?: string },
) {
  const child = spawn(process.execPath, [bin, ...args], { cwd, env: environmentWith(env) });
  const running = {
    child,
    stdout: "",
    stderr: "",
    /** The exit status, or null after a kill. */
    exited: once(child, "close").then(([status]) => status as number | null),
    /** Waits until either stream has printed this. */
    async printed(text: string) {
      while (!(running.stdout + running.stderr).includes(text)) {
        const ended = running.exited.then(() => "ended");
        if ((await Promise.race([once(child, "printed"), ended])) === "ended") {
          throw new Error(`mango ended without printing "${text}":\n${running.stdout}${running.stderr}`);
        }
      }
    },
  };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (chunk: string) => {
      running[stream] += chunk;
      child.emit("printed");
    });
  }
  return running;
}

/** Runs `mango` to its end, with `input` as all that is typed. */
export async function runMango(
  args: string[],
  { input = "", ...options }: Parameters<typeof spawnMango>[1] & { input?: string },
) {
  const running = spawnMango(args, options);
  running.child.stdin.end(input);
  const status = await running.exited;
  return { status, stdout: running.stdout, stderr: running.stderr };
}
