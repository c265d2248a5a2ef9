import { MongoMissingDependencyError, MongoNetworkError, MongoServerSelectionError } from "mongodb";
import { expect, it } from "vitest";
import { connectionError } from "../../src/store/connect-errors.js";

const lacking = (dependencyName) =>
  new MongoMissingDependencyError("Optional module", { cause: new Error(), dependencyName });
const unselected = (message) =>
  new MongoServerSelectionError(message, { error: new MongoNetworkError(message) } as never);

it.each([
  [
    unselected("SSL routines:ssl3_read_bytes:tlsv1 alert internal error:SSL alert number 80"),
    "IP access list",
  ],
  [unselected("self-signed certificate"), "check the server's certificate"],
  [
    unselected("Server reports maximum wire version 7, but this driver requires at least 9"),
    "needs 5.0 or later",
  ],
  [lacking("snappy"), "Run: npm install snappy"],
  [lacking("@aws-sdk/credential-providers"), "Run: npm install @aws-sdk/credential-providers"],
])("explains %s", (error, advice) => {
  expect(connectionError(error, "mongodb://127.0.0.1/shop", "MONGODB_URI").message).toContain(advice);
});
