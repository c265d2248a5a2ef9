import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, expect, it, onTestFinished, vi } from "vitest";
import { findMongod } from "../../src/store/mongod-binary.js";

afterEach(() => vi.unstubAllEnvs());

it("installs again after an install that broke off, and then no more", async () => {
  const home = await mkdtemp(join(tmpdir(), "mango-home-"));
  onTestFinished(() => rm(home, { recursive: true }));
  const installer = (ending) =>
    writeFile(join(home, "micromamba"), `#!/bin/sh\n/bin/mkdir -p "$5/bin"\n${ending}\n`, { mode: 0o755 });
  vi.stubEnv("HOME", home);
  vi.stubEnv("PATH", home);
  vi.stubEnv("MONGOMS_SYSTEM_BINARY", undefined);
  const said = [];
  const find = () => findMongod((line) => said.push(line));

  await installer('echo half >> "$5/bin/mongod"; echo "disk full" >&2; exit 1');
  await expect(find()).rejects.toThrow("Could not install MongoDB (disk full)");
  await installer('echo whole >> "$5/bin/mongod"');

  expect(await readFile(await find(), "utf8")).toBe("whole\n");
  expect(await readFile(await find(), "utf8")).toBe("whole\n");
  expect(said).toHaveLength(2);
});

it("names a configured binary that is missing", async () => {
  vi.stubEnv("MONGOMS_SYSTEM_BINARY", "/no/such/mongod");
  await expect(findMongod(() => {})).rejects.toThrow("MONGOMS_SYSTEM_BINARY names /no/such/mongod");
});
