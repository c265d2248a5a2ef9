import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { Db, Document } from "mongodb";
import { pino } from "pino";
import { entriesWithin, isDocument, mapValues } from "../../src/base/documents.js";
import { escapeRegex } from "../../src/base/text.js";
import { operatorPolicy } from "../../src/chat/access/policy.js";
import { answer } from "../../src/chat/answering/answer.js";
import { LocalChat } from "../../src/chat/serving/local-chat.js";
import { NEW_CONVERSATION } from "../../src/chat/turns/history.js";
import { readConfig } from "../../src/config.js";
import { haveSameValues } from "../../src/eval/compare.js";
import { type OpenCore, openCore } from "../../src/mango.js";
import { tabulate } from "../../src/render/table/tabulate.js";
import { loadFolder } from "../support/data.js";
import { collectionsOf, type Question, questionsIn } from "../support/dataset.js";
import { atMost, type Figure, percent, whole } from "../support/figures.js";
import type { Rig } from "../support/rig.js";

const VALUES_TRIED = 2;

type Kind = "same" | "others" | "substituted";
type Tally = Record<Kind, { asked: number; replayed: number; unbadged: number; wrong: number }>;

/**
 * Teaches each question alone, then asks it again, asks the others of its database, and asks it with other values.
 * Each replay is compared with its gold query. Those that differ are printed, as are verified questions with no badge.
 */
export async function patterns(rig: Rig): Promise<Figure[]> {
  const { folder } = rig.dataset;
  const all = folder
    ? await questionsIn(folder)
    : rig.dataset.questions.map((each) => ({ ...each, db: "shop" }));
  const none = (): Tally[Kind] => ({ asked: 0, replayed: 0, unbadged: 0, wrong: 0 });
  const tally: Tally = { same: none(), others: none(), substituted: none() };
  for (const name of new Set(all.map(({ db }) => db))) {
    const db = rig.mongod.client.db(name);
    if (folder) await loadFolder(db, join(folder, "dbs", name));
    const { uri } = rig.mongod;
    const env = { ...rig.model.env, MONGODB_URI: uri + name, MANGO_STATE_URI: `${uri}state_${name}` };
    const core = await openCore(await readConfig(env), {
      logger: pino({ level: "silent" }),
      attach: false,
      say: () => {},
    });
    await teachAndAsk(
      rig,
      core,
      db,
      all.filter((each) => each.db === name),
      tally,
    ).finally(() => core.close());
  }

  const share = (measure: string, { asked, replayed, unbadged }: Tally[Kind]): Figure => ({
    measure: `Answered with no model call: ${measure}`,
    figure: `${percent(replayed / (asked || 1))} (${whole(replayed)} of ${whole(asked)}, ${whole(unbadged)} without the badge)`,
  });
  const total = (count: "replayed" | "wrong"): number =>
    Object.values(tally).reduce((sum, each) => sum + each[count], 0);
  return [
    atMost("Replays that differ from the gold", total("wrong"), 0, whole, `of ${whole(total("replayed"))}`),
    share("a verified question", tally.same),
    share("the same with another value", tally.substituted),
    share("another question of its database", tally.others),
  ];
}

async function teachAndAsk(
  rig: Rig,
  core: OpenCore,
  db: Db,
  questions: Question[],
  tally: Tally,
): Promise<void> {
  const chat = new LocalChat(core, "terminal", "bench");
  const policy = operatorPolicy(core.access);
  async function ask(kind: Kind, { question: text, request }: Question, taught: string): Promise<void> {
    const question = { id: randomUUID(), platform: "terminal", text, policy, conversation: NEW_CONVERSATION };
    const { reply, isUnsure } = await answer(core, { ...question, replayOnly: true });
    tally[kind].asked++;
    if (kind === "same" && !reply.verified)
      console.error(
        `No badge (${db.databaseName}): ${text}\n  ${reply.text} ${reply.tables[0]?.warnings?.[0] ?? ""}`,
      );
    // An unsure replay is shown only because the model may not be asked here.
    if (reply.status !== "answered" || isUnsure) return;
    tally[kind].replayed++;
    if (!reply.verified) tally[kind].unbadged++;
    const { data } = await core.tools.execute("run_mql", { ...request, show: { title: "Gold" } });
    const [table] = reply.tables;
    // A set's members, and rows that tie, come in no fixed order: the same query is the same answer.
    const isRight =
      data &&
      table &&
      (table.query === tableQuery(data) || haveSameValues(tabulate(data.rows, "UTC"), table, false));
    if (isRight) return;
    tally[kind].wrong++;
    console.error(
      `Differs (${kind}, ${db.databaseName}): ${text}\n  taught: ${taught}\n  ran: ${table?.query}\n  gold: ${JSON.stringify(request)}`,
    );
  }
  const tableQuery = (data: unknown): string | undefined =>
    core.tools.get("run_mql")?.tables?.(data)[0]?.query;

  for (const taught of questions) {
    rig.answerWith(taught.request);
    await chat.vote((await chat.ask(taught.question, randomUUID())).turn, "up");
    rig.takeRequests();
    for (const other of questions) await ask(other === taught ? "same" : "others", other, taught.question);
    for (const variant of await variantsOf(taught, db)) await ask("substituted", variant, taught.question);
    for await (const { _id } of core.memory.all()) await core.memory.forget(_id);
  }
}

/** Replaces a value in the question and everywhere in its query. It knows nothing of how Mango finds slots. */
async function variantsOf({ question, request }: Question, db: Db): Promise<Question[]> {
  const variants = new Map<string, Question>();
  for (const [field, value] of comparedIn([request.filter, request.pipeline, { $limit: request.limit }])) {
    const words = new RegExp(`(?<![\\w.-])${escapeRegex(String(value))}(?![\\w-]|\\.\\d)`, "gi");
    if (question.match(words)?.length !== 1) continue;
    const others =
      typeof value === "number" ? [value + 1, value + 3] : await storedAt(db, request, field, value);
    for (const other of others.slice(0, VALUES_TRIED)) {
      const text = question.replace(words, () => String(other));
      variants.set(text, { question: text, request: replaced(request, value, other) as Document });
    }
  }
  const [year, ...more] = question.match(/\b20\d\d\b/g) ?? [];
  const json = JSON.stringify(request);
  if (year && more.length === 0 && json.includes(`"${year}-`)) {
    const text = question.replace(year, String(Number(year) - 1));
    const earlier = json.replaceAll(/(?<=")20\d\d(?=-\d\d-)/g, (each) => String(Number(each) - 1));
    variants.set(text, { question: text, request: JSON.parse(earlier) as Document });
  }
  return [...variants.values()];
}

function comparedIn(value: unknown, field = "", key = ""): [field: string, value: string | number][] {
  if (Array.isArray(value)) return value.flatMap((item) => comparedIn(item, field, key));
  if (isDocument(value)) {
    return Object.entries(value).flatMap(([name, item]) =>
      comparedIn(item, name.startsWith("$") ? field : name, name),
    );
  }
  if (typeof value === "string") return value && !value.startsWith("$") ? [[field, value]] : [];
  return typeof value === "number" && isCompared(key, value) ? [[field, value]] : [];
}

/** A 1 or a 0 outside a comparison is a projection, an order or a count. */
function isCompared(key: string, number: number): boolean {
  return /^\$(?:eq|ne|gte?|lte?|n?in)$/.test(key) || (number > 1 && !/^\$(?:round|multiply)$/.test(key));
}

function replaced(value: unknown, old: string | number, next: string | number, key = ""): unknown {
  if (Array.isArray(value)) return value.map((item) => replaced(item, old, next, key));
  if (isDocument(value)) return mapValues(value, (item, name) => replaced(item, old, next, name));
  const isName = [
    "collection",
    "from",
    "as",
    "localField",
    "foreignField",
    "distinct_field",
    "$count",
  ].includes(key);
  return value === old && !isName && (typeof old === "string" || isCompared(key, old)) ? next : value;
}

/** Other values of the field that holds this one. A path after a join has a prefix that the collection lacks. */
async function storedAt(db: Db, request: Document, field: string, value: string): Promise<string[]> {
  const used = new Set([...entriesWithin(request)].map(([, each]) => each));
  for (const collection of collectionsOf(request)) {
    for (const path of new Set([field, field.replace(/^[^.]*\./, "")])) {
      const values: unknown[] = path ? await db.collection(collection).distinct(path) : [];
      if (values.includes(value))
        return values.filter(
          (each): each is string => typeof each === "string" && each !== "" && !used.has(each),
        );
    }
  }
  return [];
}
