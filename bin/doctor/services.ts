import { openModel } from "../../src/agent/model.js";
import type { Finding } from "../../src/chat/port/platform.js";
import { modelSettingsOf } from "../../src/model-settings.js";
import type { Settings } from "../../src/settings.js";
import { checkExa } from "../../src/web/search.js";
import { failed, ok, warning } from "./findings.js";

const MODEL_TIMEOUT_MS = 60_000;

/** Makes one tiny call, since not every server that speaks the Messages API lists its models. */
export async function checkModel(settings: Settings): Promise<Finding[]> {
  const model = modelSettingsOf(settings);
  if (!model)
    return [
      warning(
        "Model",
        "There is no key, so only commands, metrics and verified questions work.",
        "Set ANTHROPIC_API_KEY.",
      ),
    ];
  try {
    const messages = [{ role: "user" as const, content: [{ type: "text" as const, text: "Say OK." }] }];
    // Some local models answer, but take no tools.
    const tools = [
      {
        name: "wait",
        description: "Does nothing.",
        input_schema: { type: "object" as const, properties: {} },
      },
    ];
    const opened = await openModel(model);
    await opened.respond({ max_tokens: 16, messages, tools }, AbortSignal.timeout(MODEL_TIMEOUT_MS));
    return [
      ok(
        "Model",
        `${opened.name} answers${model.provider.name === "anthropic" ? "" : ` through ${model.provider.name}`}.`,
      ),
    ];
  } catch (error) {
    const fix =
      model.provider.name === "anthropic"
        ? "Check the key, ANTHROPIC_BASE_URL and MANGO_MODEL."
        : "Check MANGO_MODEL, and the provider's settings in docs/models.md.";
    return [failed("Model", error, fix)];
  }
}

export async function checkWeb({
  MANGO_WEB,
  EXA_API_KEY: apiKey,
  EXA_BASE_URL: baseUrl,
}: Settings): Promise<Finding[]> {
  if (!MANGO_WEB || !apiKey)
    return [
      ok("Web search", `It is off, since ${MANGO_WEB ? "EXA_API_KEY is not set" : "MANGO_WEB is off"}.`),
    ];
  return checkExa({ apiKey, baseUrl }).then(
    () => [ok("Web search", "Exa accepts the key.")],
    (error: unknown) => [
      failed("Web search", error, "Correct EXA_API_KEY, or unset it to do without search."),
    ],
  );
}
