import { defineConfig } from "vitest/config";

const shared = {
  // Test files mostly wait on sockets and child processes, so they outnumber the cores.
  maxWorkers: 3,
  // Keeps transformed sources between runs.
  experimental: { fsModuleCache: true },
  testTimeout: 60_000,
  hookTimeout: 60_000,
  expect: { poll: { timeout: 20_000, interval: 20 } },
};

/** These test modules that keep something from their first use, such as a setting or a running server. */
const NEED_FRESH_MODULES = ["test/web/**/*.test.ts", "test/store/**/*.test.ts", "test/library*.test.ts"];

export default defineConfig({
  test: {
    globalSetup: "test/support/global-setup.ts",
    projects: [
      // Loading the SDKs takes longer than most files' tests, so a worker loads them once for all its files.
      {
        test: {
          ...shared,
          name: "main",
          include: ["test/**/*.test.ts"],
          exclude: NEED_FRESH_MODULES,
          isolate: false,
        },
      },
      { test: { ...shared, name: "isolated", include: NEED_FRESH_MODULES } },
    ],
  },
});
