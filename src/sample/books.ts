import { DateTime } from "luxon";
import { Random } from "./random.js";
import { DAY, idOf, money, type Row, serialOf } from "./rows.js";

const PLANS = [
  { plan: "taster", cents: 1900 },
  { plan: "household", cents: 4500 },
  { plan: "office", cents: 12_000 },
] as const;
const MANAGERS = ["ann@example.com", "bob@example.com"];
const TERM = 90 * DAY;
const MOST_TERMS = 32;

const USUAL_RATES = { USD: 1, EUR: 1.08, GBP: 1.27 };
/** What the shop pays each day, in cents for each order that it expects. */
const OUTGOINGS = [
  { category: "goods", currency: "EUR", cents: 1900 },
  { category: "shipping", currency: "USD", cents: 550 },
  { category: "packaging", currency: "GBP", cents: 150 },
];

/** A document for each term, written when it starts and never changed. The draws depend on the customer alone. */
export function subscriptionsOf(customer: Row, now: number): Row[] {
  const serial = serialOf(customer);
  const random = new Random(1 + ((serial * serial * 7919) % 2 ** 30));
  if (!random.chance(0.12)) return [];
  const manager = random.pick(MANAGERS);
  const terms: Row[] = [];
  let size = random.pick([0, 0, 1, 1, 2]);
  let start = +customer.signedUpAt + Math.floor(random.between(1, 20) * DAY);
  for (let renews = true; renews && start < now; start += TERM) {
    renews = terms.length < MOST_TERMS - 1 && random.chance(0.85);
    const { plan, cents } = PLANS[size] ?? PLANS[0];
    terms.push({
      _id: idOf("subscriptions", start, serial * MOST_TERMS + terms.length),
      customerId: customer._id,
      plan,
      monthlyFee: money(cents),
      manager,
      startsAt: new Date(start),
      endsAt: new Date(start + TERM),
      renews,
    });
    size = Math.min(PLANS.length - 1, Math.max(0, size + random.pick([-1, 0, 0, 0, 0, 1, 1])));
  }
  return terms;
}

export function expensesOn(day: number, expectedOrders: number): Row[] {
  return OUTGOINGS.map(({ category, currency, cents }, at) => ({
    _id: idOf("expenses", day, at),
    category,
    amount: money(Math.round(cents * expectedOrders)),
    currency,
    paidAt: new Date(day),
  }));
}

/** The dollars that each currency buys, for each month that has begun. */
export function ratesBetween(openedAt: number, now: number): Row[] {
  const rates: Row[] = [];
  const first = DateTime.fromMillis(openedAt, { zone: "utc" }).startOf("month");
  for (let month = first; +month < now; month = month.plus({ months: 1 })) {
    for (const [at, [currency, usual]] of Object.entries(USUAL_RATES).entries()) {
      const drift = currency === "USD" ? 0 : 0.04 * Math.sin(month.month / 2 + at);
      const usd = Number((usual * (1 + drift)).toFixed(4));
      rates.push({ _id: idOf("rates", +month, at), currency, month: month.toJSDate(), usd });
    }
  }
  return rates;
}
