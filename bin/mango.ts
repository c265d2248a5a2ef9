#!/usr/bin/env node
import { run } from "./program.js";

// A reader such as `head` may close the pipe early.
process.stdout.on("error", () => process.exit());

await run(process.argv.slice(2));
// A team's tools may hold the process open.
process.stdout.write("", () => process.exit());
