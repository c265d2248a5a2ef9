import { drawReply } from "../adapters/terminal/draw.js";
import { operatorPolicy } from "../src/chat/access/policy.js";
import { reviewReply } from "../src/chat/commands/review.js";
import { review } from "../src/chat/review/review.js";
import { loadConfig, withCore } from "./setup.js";

/** The operator's review: every channel's turns, and every scope of memory. */
export async function reviewMemory({ json }: { json?: boolean }): Promise<void> {
  await withCore(await loadConfig(), { withoutModel: true }, async (services) => {
    const findings = await review({ services, policy: operatorPolicy(services.access), prefix: "/mango " });
    console.log(
      json
        ? JSON.stringify(findings, null, 2)
        : drawReply(reviewReply(findings), { width: process.stdout.columns ?? 100, colour: false }),
    );
  });
}
