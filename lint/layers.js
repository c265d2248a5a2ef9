import { dirname, relative, resolve, sep } from "node:path";

/** From the top down. A folder may import only those in later rows. */
const LAYERS = [
  ["bin"],
  ["bin/doctor"],
  ["adapters/slack", "adapters/discord", "adapters/terminal", "adapters/mcp"],
  ["adapters/shared"],
  ["src"],
  ["src/eval", "src/onboarding"],
  ["src/onboarding/draft"],
  ["src/chat/serving"],
  ["src/chat/serving/jobs"],
  ["src/chat/commands"],
  ["src/chat/review"],
  ["src/chat/schedules"],
  ["src/chat/schedules/watch"],
  ["src/chat/answering"],
  ["src/chat/answering/prompt"],
  ["src/chat/teaching"],
  ["src/chat/turns"],
  ["src/chat/access"],
  ["src/chat/port"],
  ["src/memory/files"],
  ["src/memory/replay"],
  ["src/agent", "src/memory", "src/web"],
  ["src/memory/query"],
  ["src/metrics/reading", "src/records"],
  ["src/metrics"],
  ["src/metrics/unusual"],
  ["src/metrics/table"],
  ["src/metrics/journeys"],
  ["src/metrics/passes"],
  ["src/metrics/series"],
  ["src/metrics/emit"],
  ["src/metrics/kinds"],
  ["src/metrics/plan"],
  ["src/render/chart"],
  ["src/render/plot"],
  ["src/render/parts"],
  ["src/render/table"],
  ["src/mongo/tools"],
  ["src/mongo"],
  ["src/mongo/run/dry", "src/mongo/run/sound"],
  ["src/mongo/run"],
  ["src/mongo/spoilers"],
  ["src/mongo/restrict"],
  ["src/mongo/joins", "src/mongo/doubts"],
  ["src/mongo/doubts/checks"],
  ["src/mongo/bind"],
  ["src/mongo/bind/values"],
  ["src/mongo/lineage"],
  ["src/mongo/catalog/briefing"],
  ["src/mongo/catalog/references"],
  ["src/mongo/catalog"],
  ["src/mongo/catalog/listing"],
  ["src/mongo/catalog/sampling"],
  ["src/mongo/visibility"],
  ["src/mongo/language"],
  ["src/mongo/driver"],
  ["src/definitions/live"],
  ["src/definitions"],
  ["src/lists"],
  ["src/tools", "src/search", "src/store", "src/sample"],
  ["src/results"],
  ["src/time"],
  ["src/english"],
  ["src/base/work"],
  ["src/base"],
];

const ROOT = resolve(import.meta.dirname, "..");
const folderOf = (file) => relative(ROOT, dirname(file)).replaceAll(sep, "/");
const rowOf = (folder) => LAYERS.findIndex((row) => row.includes(folder));

const layers = {
  create(context) {
    const own = folderOf(context.filename);
    const check = ({ source: node }) => {
      if (!node?.value?.startsWith(".")) return;
      const other = folderOf(resolve(dirname(context.filename), node.value));
      if (other === own || rowOf(other) > rowOf(own)) return;
      context.report({ node, message: `${own} may not import ${other}: see lint/layers.js.` });
    };
    return {
      Program(node) {
        if (rowOf(own) < 0) context.report({ node, message: `Give ${own} a place in lint/layers.js.` });
      },
      ImportDeclaration: check,
      ImportExpression: check,
      ExportNamedDeclaration: check,
      ExportAllDeclaration: check,
    };
  },
};

export default { meta: { name: "mango" }, rules: { layers } };
