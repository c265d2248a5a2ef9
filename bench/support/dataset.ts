import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Db, Document } from "mongodb";
import { sampleExamples } from "../../src/sample/examples.js";
import { ensureSample } from "../../src/sample/shop.js";
import { jsonLines, loadFolder } from "./data.js";

export interface Question {
  question: string;
  /** The arguments of the `run_mql` call that answers it. */
  request: Document;
}

/** A shop with an `orders` collection that has `status` and `total`, and questions about it. */
export interface Dataset {
  /** Undefined for the generated sample. */
  folder?: string;
  load(db: Db): Promise<void>;
  questions: Question[];
  /** Five flat fields of an order, among them a name or an id, a number and a date. */
  columns: string[];
}

const SHOP = "mango_ecommerce";

export async function openDataset(folder: string | undefined): Promise<Dataset> {
  if (!folder) {
    const columns = ["number", "customerId", "status", "total", "placedAt"];
    return { load: ensureSample, questions: sampleExamples("UTC"), columns };
  }
  return {
    folder,
    load: (db) => loadFolder(db, join(folder, "dbs", SHOP)),
    questions: (await questionsIn(folder)).filter(({ db }) => db === SHOP),
    columns: ["order_number", "status", "total", "payment_method", "created_at"],
  };
}

export async function questionsIn(folder: string): Promise<(Question & { db: string })[]> {
  return jsonLines(await readFile(join(folder, "questions.jsonl"), "utf8"));
}

/** The collection that a request runs on, and those that it joins. */
export function collectionsOf(request: Document): string[] {
  const joined = JSON.stringify(request).matchAll(/"(?:from|coll|\$unionWith)":"([^"$]+)"/g);
  return [...new Set([request.collection as string, ...[...joined].map(([, name]) => name as string)])];
}

export function fiveColumns({ columns }: Dataset, limit: number): Document {
  const projection = { _id: 0, ...Object.fromEntries(columns.map((column) => [column, 1])) };
  return { operation: "find", collection: "orders", projection, limit };
}

/** 1,000 different questions, to fill a memory. */
export function madeUpWordings(): string[] {
  const lists = [
    "How many,List the,What is the total of,What is the average of,Show the largest",
    "orders,refunds,payments,reviews,invoices,shipments,returns,subscriptions,tickets,discounts",
    "by country,by customer,by product,by status,by week",
    "this month?,last quarter?,since launch?,yesterday?",
  ];
  return lists
    .map((list) => list.split(","))
    .reduce((starts, ends) => ends.flatMap((end) => starts.map((start) => `${start} ${end}`)));
}
