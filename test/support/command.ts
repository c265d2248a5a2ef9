import { format } from "node:util";
import pLimit from "p-limit";
import { vi } from "vitest";
import { run } from "../../bin/program.js";
import { environmentWith } from "./process.js";

const oneAtATime = pLimit(1);

/**
 * As `runMango`, but in this process, which saves the second that loading takes.
 * It cannot type, send a signal or read the log, and a usage error would end the worker.
 */
export function callMango(args: string[], { env = {}, cwd }: { env?: object; cwd: string }) {
  return oneAtATime(async () => {
    const before = { env: process.env, cwd: process.cwd() };
    const printed = { stdout: "", stderr: "" };
    const print = (stream, text) => Boolean((printed[stream] += text));
    const spies = [
      vi.spyOn(console, "log").mockImplementation((...parts) => print("stdout", `${format(...parts)}\n`)),
      vi.spyOn(console, "error").mockImplementation((...parts) => print("stderr", `${format(...parts)}\n`)),
      vi.spyOn(process.stdout, "write").mockImplementation((text) => print("stdout", text)),
      vi.spyOn(process.stderr, "write").mockImplementation((text) => print("stderr", text)),
      // A listener for SIGTERM would outlive the command, and keep the worker from ending.
      vi.spyOn(process, "once").mockReturnValue(process),
    ];
    process.env = environmentWith(env);
    process.chdir(cwd);
    try {
      await run(args);
      return { status: process.exitCode ?? 0, ...printed };
    } finally {
      for (const spy of spies) spy.mockRestore();
      process.env = before.env;
      process.chdir(before.cwd);
      process.exitCode = undefined;
    }
  });
}
