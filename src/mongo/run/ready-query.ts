import type { Document } from "mongodb";
import type { Prepared } from "../bind/query.js";
import type { Caps, Reader } from "../driver/reader.js";
import type { Locate } from "../joins/sides.js";
import type { Request } from "../language/request.js";
import type { Disclosure } from "../restrict/disclosure.js";
import type { KeyLimits } from "../restrict/key-list.js";
import type { Default, Restrictions } from "../restrict/restrictions.js";
import type { Screen } from "../spoilers/screen.js";

/** Where a query's reads go, and under which caps. */
export interface Lane {
  reader: Pick<Reader, "find" | "aggregate"> & Partial<Pick<Reader, "distinct">>;
  caps: Caps;
  /** Set where no model will look the result over. */
  screen?: Screen | undefined;
}

/** A query that is ready to run. No row has been read for it yet, other than to learn a type or a label's key. */
export interface ReadyQuery extends Prepared {
  request: Request;
  restrictions: Restrictions;
  disclosure: Disclosure;
  locate: Locate;
  keyLimits: KeyLimits;
  /** Whether a server that it reads would refuse the usual mask as too deep. */
  limitsNesting: boolean;
  /** A filter on `_id` that stands for a default which reads another collection. */
  idsMatching(joined: Default, lane: Lane): Promise<Document>;
}
