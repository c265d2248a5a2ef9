import { zipSync } from "fflate";

const letters = (column) =>
  column < 0 ? "" : letters(Math.floor(column / 26) - 1) + String.fromCharCode(65 + (column % 26));

/** An .xlsx file from rows by sheet name. A cell is text, a number, or `{ date }` in days since 1900. The sheet "Hidden" is hidden. */
export function workbook(sheets: Record<string, any[][]>) {
  const strings = new Map();
  const cell = (value, address) => {
    if (typeof value !== "string")
      return `<c r="${address}"${value.date ? ' s="1"' : ""}><v>${value.date ?? value}</v></c>`;
    if (!strings.has(value)) strings.set(value, strings.size);
    return `<c r="${address}" t="s"><v>${strings.get(value)}</v></c>`;
  };
  const row = (cells, at) =>
    `<row r="${at + 1}">${cells.map((value, column) => cell(value, letters(column) + (at + 1))).join("")}</row>`;
  const relations = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
  const relation = (id, type, target) =>
    `<Relationship Id="${id}" Type="${relations}/${type}" Target="${target}.xml"/>`;
  const names = Object.keys(sheets);
  const parts = {
    ...Object.fromEntries(
      Object.values(sheets).map((rows, at) => [
        `xl/worksheets/${at}.xml`,
        `<worksheet><sheetData>${rows.map(row).join("")}</sheetData></worksheet>`,
      ]),
    ),
    "xl/workbook.xml": `<workbook xmlns:r="${relations}"><sheets>${names.map((name, at) => `<sheet name="${name}" r:id="r${at}"${name === "Hidden" ? ' state="hidden"' : ""}/>`).join("")}</sheets></workbook>`,
    "xl/_rels/workbook.xml.rels": `<Relationships>${names.map((_, at) => relation(`r${at}`, "worksheet", `worksheets/${at}`)).join("")}${relation("s", "styles", "styles")}${relation("t", "sharedStrings", "sharedStrings")}</Relationships>`,
    "xl/styles.xml": '<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>',
    "xl/sharedStrings.xml": `<sst>${[...strings.keys()].map((text) => `<si><t>${text}</t></si>`).join("")}</sst>`,
  };
  const encoded = Object.entries(parts).map(([path, xml]) => [path, Buffer.from(xml)]);
  return Buffer.from(zipSync(Object.fromEntries(encoded), { level: 1 }));
}
