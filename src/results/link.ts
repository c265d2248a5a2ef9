import type { Document } from "mongodb";
import { isDocument } from "../base/documents.js";

const PLACEHOLDER = /\{([^{}]+)\}/g;

export function pathsInLink(template: string): string[] {
  return [...template.matchAll(PLACEHOLDER)].map(([, path = ""]) => path);
}

/** It does not look into arrays. */
export function valueAt(document: Document, path: string): unknown {
  return path.split(".").reduce<unknown>((at, key) => (isDocument(at) ? at[key] : null), document);
}

/** A collection's `link` for one document. Null if a value is missing, or could lead to another page. */
export function linkTo(
  template: string,
  document: Document,
  placeOf = (path: string): string => path,
): string | null {
  let isWhole = true;
  const link = template.replaceAll(PLACEHOLDER, (_, path: string) => {
    const value = valueAt(document, placeOf(path));
    const text = isDocument(value) ? "" : String((value as string | null | undefined) ?? "");
    // A browser reads "." and ".." as steps in the path, however they are escaped.
    isWhole &&= !/^\.{0,2}$/.test(text);
    return encodeURIComponent(text.toWellFormed()).replaceAll(
      /[!'()*]/g,
      (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`,
    );
  });
  return isWhole ? link : null;
}
