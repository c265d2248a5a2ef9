import { Command, Option } from "commander";
import { messageOf } from "../src/base/errors.js";

const TOOLS = ["--tools <file>", "a module whose default export is an array of your own tools"] as const;

// Each command is loaded when it is run, so that none waits for the libraries of another.
const program = new Command("mango")
  .description("Answers questions about your MongoDB data, in Slack, Discord and the terminal.")
  .showHelpAfterError("Run mango --help for the commands.");

program
  .command("start")
  .description("serve each platform that has tokens; with none, open the terminal chat")
  .option(...TOOLS)
  .action(async (flags) => (await import("./start.js")).start(flags));

program
  .command("chat")
  .description("chat in the terminal")
  .option(...TOOLS)
  .action(async (flags) => (await import("./chat.js")).chat(flags));

program
  .command("ask")
  .description("answer one question")
  .argument("<question...>")
  .option("--json", "print the reply as JSON, with every row")
  .option("--file <file>", "attach a list, as CSV, TSV or .xlsx")
  .option("--thread <name>", "continue the conversation of this name")
  .option(...TOOLS)
  .action(async (words: string[], flags) => (await import("./chat.js")).ask(words.join(" "), flags));

program
  .command("init")
  .description("print a first mango.yml for this database, with no model")
  .action(async () => (await import("./init.js")).init());

program
  .command("check")
  .description("run every definition, verified question and watch on live data")
  .option("--all", "read every document, and not only the newest of each collection")
  .option("--against <file>", "list the figures that differ under this definitions file")
  .option("--as <person>", "instead, show what applies to the person with this id")
  .option("--channel <id>", "with --as: in this channel, and not in their DMs")
  .action(async (flags) =>
    (flags.as ?? flags.channel)
      ? (await import("./check-as.js")).checkAs(flags)
      : (await import("./check.js")).check(flags),
  );

program
  .command("train")
  .description("import examples or notes into memory: JSON, Markdown, text or CSV")
  .argument("[file]")
  .option("--file <file>", "the same as giving the file as an argument")
  .action(async (file: string | undefined, flags: { file?: string }) =>
    (await import("./memory-files.js")).trainFrom(file, flags.file),
  );

program
  .command("export")
  .description("write all of memory as JSON Lines")
  .argument("[file]")
  .option("--output <file>", "write to this file instead of standard output")
  .action(async (file: string | undefined, flags: { output?: string }) =>
    (await import("./memory-files.js")).exportTo(flags.output ?? file),
  );

program
  .command("eval")
  .description("ask a file of questions, and compare the results with the right ones")
  .argument("<file>")
  .option("--min <percent>", "exit with 1 if fewer than this are right")
  .option("--memory", "let the model use memory")
  .option(...TOOLS)
  .action(async (file: string, flags) => (await import("./eval.js")).evaluateFile(file, flags));

program
  .command("review")
  .description("list what went wrong, and what is asked often")
  .option("--json", "print it as JSON")
  .action(async (flags) => (await import("./review.js")).reviewMemory(flags));

program
  .command("log")
  .description("export who asked what, where and with which queries, without rows")
  .addOption(new Option("--format <format>", "JSON Lines or CSV").choices(["jsonl", "csv"]).default("jsonl"))
  .option("--since <when>", 'a date, or a period such as "last 7 days"')
  .option("--output <file>", "write to this file instead of standard output")
  .action(async (flags) => (await import("./log.js")).log(flags));

program
  .command("doctor")
  .description("check the settings, the databases, the model and the platforms")
  .action(async () => (await import("./doctor.js")).doctor());

program
  .command("mcp")
  .description("serve the read-only tools to an MCP client, on standard streams")
  .action(async () => (await import("./mcp.js")).mcp());

/** Runs one command. A failure is one line on standard error, and sets the exit code. */
export async function run(args: string[]): Promise<void> {
  try {
    await program.parseAsync(args, { from: "user" });
  } catch (error) {
    console.error(messageOf(error).replaceAll(/\s*\n\s*/g, " "));
    process.exitCode = 1;
  }
}
