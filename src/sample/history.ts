import { createHash } from "node:crypto";
import type { Document } from "mongodb";
import { expensesOn, ratesBetween, subscriptionsOf } from "./books.js";
import {
  COMMENTS,
  COUNTRIES,
  DAILY_DEMAND,
  FAILURE_REASONS,
  FIRST_NAMES,
  LAST_NAMES,
  MONTHLY_DEMAND,
  PAYMENT_METHODS,
  SOURCES,
  STOCK,
} from "./ingredients.js";
import { Random, type Weighted } from "./random.js";
import { type CollectionName, DAY, idOf, money, type Row } from "./rows.js";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
/** No order changes later than this after it was placed. */
export const ORDER_SETTLES_WITHIN = 10 * DAY;

export const DAYS_OF_HISTORY = 548;
/** Most card payments fail on this day of the shop's life, which is the day before a new sample is made. */
const CARD_OUTAGE_DAY = DAYS_OF_HISTORY - 1;
const FAILURES_IN_OUTAGE = 6;
/** Far above the other serial numbers, which it leaves as they are. */
const OUTAGE_SERIALS = 2 ** 30;
/** The dollars that the shop plans to take in each region, for each order that it expects in all. */
const PLANNED_TAKINGS = { Americas: 24, Europe: 20, "Asia-Pacific": 5.5 };

const SEED = 1_234_567;
const FREE_SHIPPING_FROM_CENTS = 5000;
const SHIPPING_CENTS = 495;

interface Product {
  row: Row;
  cents: number;
  quality: number;
}

/**
 * The shop's documents as they stood at `now`, each collection in order of `_id`. No draw depends on `now`,
 * so a later history of the same shop continues an earlier one.
 */
export function historyOf(openedAt: Date, now: Date): Record<CollectionName, Row[]> {
  // Ids tell time to the second, and a cut inside one could leave a gap in their order.
  const shop = new Shop(openedAt, now.getTime() - now.getUTCMilliseconds());
  // Tomorrow's first customers may already have signed up.
  for (let day = openedAt.getTime(); day <= now.getTime() + DAY; day += DAY) shop.trade(day);
  shop.setTargets();
  shop.keepBooks();
  for (const rows of Object.values(shop.rows)) rows.sort((a, b) => Buffer.compare(a._id.id, b._id.id));
  return shop.rows;
}

class Shop {
  readonly rows: Record<CollectionName, Row[]> = {
    products: [],
    customers: [],
    orders: [],
    payments: [],
    reviews: [],
    targets: [],
    subscriptions: [],
    expenses: [],
    rates: [],
  };
  readonly #random = new Random(SEED);
  readonly #openedAt: number;
  readonly #now: number;
  readonly #products: Weighted<Product>;
  /** One entry for each order, so those who have bought often are the likeliest to buy again. */
  readonly #buyers: Row[] = [];
  #serial = 0;

  constructor(openedAt: Date, now: number) {
    this.#openedAt = openedAt.getTime();
    this.#now = now;
    this.#products = STOCK.map(([name, category, cents, popularity, quality], index) => {
      // Not dated by the opening, so that two processes which disagree on it collide on these ids.
      const _id = idOf("products", Date.UTC(2020, 0), index);
      const sku = `${category.slice(0, 3).toUpperCase()}-${101 + index}`;
      const inStock = Math.round(popularity * this.#random.between(2, 30));
      const row = { _id, sku, name, category, price: money(cents), inStock, addedAt: openedAt };
      this.rows.products.push(row);
      return [{ row, cents, quality }, popularity];
    });
  }

  trade(day: number): void {
    const date = new Date(day);
    const season = (MONTHLY_DEMAND[date.getUTCMonth()] ?? 1) * (DAILY_DEMAND[date.getUTCDay()] ?? 1);
    if (day < this.#now) this.rows.expenses.push(...expensesOn(day, this.#ordersADay(day) * season));
    const length = Math.round(this.#ordersADay(day) * season * this.#random.between(0.7, 1.3));
    // The larger of two draws makes afternoons and evenings busier than mornings.
    const times = Array.from({ length }, () => Math.max(this.#random.fraction(), this.#random.fraction()));
    for (const time of times.sort((a, b) => a - b)) this.#order(day + Math.floor(time * DAY));
  }

  /** One for each region and month, up to next January. */
  setTargets(): void {
    const opening = new Date(this.#openedAt);
    const end = Date.UTC(new Date(this.#now).getUTCFullYear() + 1, 1);
    const monthAt = (months: number): Date =>
      new Date(Date.UTC(opening.getUTCFullYear(), opening.getUTCMonth() + months));
    for (let months = 1; +monthAt(months) < end; months++) {
      const month = monthAt(months);
      const orders = 30 * this.#ordersADay(+month + 15 * DAY) * (MONTHLY_DEMAND[month.getUTCMonth()] ?? 1);
      for (const [at, [region, dollars]] of Object.entries(PLANNED_TAKINGS).entries()) {
        const amount = money(Math.round((orders * dollars) / 100) * 10_000);
        this.rows.targets.push({ _id: idOf("targets", +month, at), month, region, amount });
      }
    }
  }

  keepBooks(): void {
    this.rows.subscriptions = this.rows.customers.flatMap((customer) => subscriptionsOf(customer, this.#now));
    this.rows.rates = ratesBetween(this.#openedAt, this.#now);
  }

  #ordersADay(day: number): number {
    return 4 + 14 * (1 - Math.exp(-(day - this.#openedAt) / (700 * DAY)));
  }

  #record(collection: CollectionName, time: number, fields: Document): Row {
    const row = { _id: idOf(collection, time, ++this.#serial), ...fields };
    if (time < this.#now) this.rows[collection].push(row);
    return row;
  }

  #signUp(time: number): Row {
    const name = `${this.#random.pick(FIRST_NAMES)} ${this.#random.pick(LAST_NAMES)}`;
    const mailbox = name.normalize("NFD").toLowerCase().replace(" ", ".").replace(/\p{M}/gu, "");
    const email = `${mailbox}${this.#serial}@example.com`;
    const { country, cities } = this.#random.weighted(COUNTRIES);
    return this.#record("customers", time, {
      name,
      email,
      passwordHash: createHash("sha256").update(email).digest("hex"),
      address: { city: this.#random.pick(cities), country },
      source: this.#random.weighted(SOURCES),
      newsletter: this.#random.chance(0.45),
      signedUpAt: new Date(time),
    });
  }

  #order(time: number): void {
    const random = this.#random;
    if (random.chance(0.06)) this.#signUp(time - random.between(0, HOUR));
    const isReturning = this.#buyers.length > 30 && random.chance(0.62);
    const customer = isReturning
      ? random.pick(this.#buyers)
      : this.#signUp(time - random.between(MINUTE, HOUR));
    this.#buyers.push(customer);

    const length = Math.ceil(4 * random.fraction() ** 2);
    const products = new Set(Array.from({ length }, () => random.weighted(this.#products)));
    const lines = [...products].map((product) => ({
      ...product,
      quantity: product.cents < 2000 ? Math.ceil(3 * random.fraction() ** 3) : 1,
    }));
    const subtotal = lines.reduce((sum, { cents, quantity }) => sum + cents * quantity, 0);
    const shipping = subtotal < FREE_SHIPPING_FROM_CENTS ? SHIPPING_CENTS : 0;

    const order = this.#record("orders", time, {
      number: 10_000 + this.#buyers.length,
      customerId: customer._id,
      status: "processing",
      channel: random.chance(0.35) ? "app" : "web",
      items: lines.map(({ row, quantity }) => ({
        productId: row._id,
        name: row.name,
        quantity,
        unitPrice: row.price,
      })),
      shipping: { ...customer.address, fee: money(shipping) },
      total: money(subtotal + shipping),
      placedAt: new Date(time),
    });

    if (Math.floor((time - this.#openedAt) / DAY) === CARD_OUTAGE_DAY && time < this.#now)
      this.#failInOutage(order, time);
    if (!this.#pay(order, time)) {
      this.#advance(order, "cancelled", time + HOUR);
      return;
    }
    const shippedAt = time + random.between(6 * HOUR, 2.5 * DAY);
    const deliveredAt =
      shippedAt + random.between(DAY, customer.address.country === "United States" ? 3 * DAY : 7 * DAY);
    this.#advance(order, "shipped", shippedAt);
    this.#advance(order, "delivered", deliveredAt);
    for (const product of products) if (random.chance(0.15)) this.#review(order, product, deliveredAt);
  }

  #advance(order: Row, status: string, time: number): void {
    if (time < this.#now) Object.assign(order, { status, [`${status}At`]: new Date(time) });
  }

  /** Whether the order is paid in the end. Some customers try again after a failure. */
  #pay(order: Row, placedAt: number): boolean {
    for (let attempt = 0; attempt < 3; attempt++) {
      const time = placedAt + attempt * 4 * MINUTE;
      const { method, failureRate } = this.#random.weighted(PAYMENT_METHODS);
      const failed = this.#random.chance(failureRate);
      this.#record("payments", time, {
        orderId: order._id,
        amount: order.total,
        method,
        status: failed ? "failed" : "succeeded",
        ...(failed && { failureReason: this.#random.weighted(FAILURE_REASONS) }),
        createdAt: new Date(time),
      });
      if (!failed) return true;
      if (this.#random.chance(0.35)) break;
    }
    return false;
  }

  #failInOutage(order: Row, time: number): void {
    for (let attempt = 0; attempt < FAILURES_IN_OUTAGE; attempt++) {
      this.rows.payments.push({
        _id: idOf("payments", time, OUTAGE_SERIALS + this.#serial * FAILURES_IN_OUTAGE + attempt),
        orderId: order._id,
        amount: order.total,
        method: "card",
        status: "failed",
        failureReason: "gateway_timeout",
        createdAt: new Date(time),
      });
    }
  }

  #review(order: Row, product: Product, deliveredAt: number): void {
    const time = deliveredAt + this.#random.between(HOUR, 9 * DAY);
    const rating = Math.min(5, Math.max(1, Math.round(product.quality + this.#random.between(-1.4, 1.4))));
    this.#record("reviews", time, {
      productId: product.row._id,
      customerId: order.customerId,
      rating,
      ...(this.#random.chance(0.6) && { comment: this.#random.pick(COMMENTS[rating - 1] ?? []) }),
      createdAt: new Date(time),
    });
  }
}
