import { type DestinationStream, destination, type Logger, pino } from "pino";

const URI_CREDENTIALS = /(?<=:\/\/)[^\s/"]*@/g;
/** Replacing a shorter one, such as a local model's placeholder key, would garble the log. */
const SHORTEST_SECRET = 8;
const CAUSES = 3;

/** JSON lines on standard error, with `secrets` and any URI's credentials removed wherever they turn up. */
export function createLogger(
  level: string,
  secrets: string[],
  stream: DestinationStream = destination({ fd: 2, sync: true }),
): Logger {
  const redact = (line: string): string =>
    secrets
      .filter((secret) => secret.length >= SHORTEST_SECRET)
      .reduce((text, secret) => text.replaceAll(JSON.stringify(secret).slice(1, -1), "[redacted]"), line)
      .replaceAll(URI_CREDENTIALS, "[redacted]@");
  return pino(
    { level, serializers: { err: (error) => describe(error, CAUSES) }, hooks: { streamWrite: redact } },
    stream,
  );
}

/** An SDK's error also carries its request, with tokens and rows, so only these fields are kept. */
function describe(error: unknown, causes: number): object {
  if (!(error instanceof Error)) return { message: String(error) };
  const { name, message, stack, cause } = error;
  const isExpected =
    cause !== undefined || causes < CAUSES || /^(Mango|PlaceGone|ToolExecution)Error$/.test(name);
  return {
    type: name,
    message,
    ...(!isExpected && { stack }),
    ...(cause !== undefined && causes > 0 && { cause: describe(cause, causes - 1) }),
  };
}
