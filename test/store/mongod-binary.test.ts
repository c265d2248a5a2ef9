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

it.each([
  ["4.4.29", undefined, "it is 4.4.29, and 5.0 or later is needed"],
  ["5.0.0", undefined, undefined],
  ["7.0.14", "11.2.0", undefined],
  ["7.0.14", "11.3.0", "it is 7.0.14, and 8.0 or later is needed"],
  ["10.0.1", "11.3.0", undefined],
])("judges mongod %s on PATH for files of WiredTiger %s", async (version, engine, reason) => {
  const home = await mkdtemp(join(tmpdir(), "mango-home-"));
  onTestFinished(() => rm(home, { recursive: true }));
  const script = (name, line) => writeFile(join(home, name), `#!/bin/sh\n${line}\n`, { mode: 0o755 });
  await script("mongod", `echo "db version v${version}"`);
  await script("micromamba", "");
  if (engine)
    await writeFile(
      join(home, "WiredTiger.turtle"),
      `WiredTiger version string\nWiredTiger ${engine}: (a day)\n`,
    );
  vi.stubEnv("HOME", home);
  vi.stubEnv("PATH", home);
  vi.stubEnv("MONGOMS_SYSTEM_BINARY", undefined);
  const said = [];

  const found = await findMongod((line) => said.push(line), home);

  expect(found === join(home, "mongod")).toBe(reason === undefined);
  expect(said[0]).toBe(reason && `Not using ${join(home, "mongod")}: ${reason}.`);
});

it("names a configured binary that is missing", async () => {
  vi.stubEnv("MONGOMS_SYSTEM_BINARY", "/no/such/mongod");
  await expect(findMongod(() => {})).rejects.toThrow("MONGOMS_SYSTEM_BINARY names /no/such/mongod");
});
