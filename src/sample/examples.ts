const NOT_CANCELLED = { status: { $ne: "cancelled" } };

const daysAgo = (days: number): object => ({ $time: { ago: { days } } });

/** The `count` whole weeks or months before the current one. */
function lastWhole(count: number, unit: "week" | "month"): object {
  return { $gte: { $time: { startOf: unit, offset: -count } }, $lt: { $time: { startOf: unit } } };
}

function join(from: string, localField: string, as: string): object[] {
  return [{ $lookup: { from, localField, foreignField: "_id", as } }, { $unwind: `$${as}` }];
}

interface SampleExample {
  question: string;
  /** The arguments of `run_mql`. */
  request: Record<string, unknown>;
}

/** Verified questions about the sample shop. Weeks and months are grouped in the zone that `$time` is bound in. */
export const sampleExamples = (timezone: string): SampleExample[] => [
  {
    question: "How many orders shipped last week?",
    request: {
      operation: "aggregate",
      collection: "orders",
      pipeline: [{ $match: { shippedAt: lastWhole(1, "week") } }, { $count: "Orders shipped" }],
      show: { title: "Orders shipped last week" },
    },
  },
  {
    question: "What was our revenue by month?",
    request: {
      operation: "aggregate",
      collection: "orders",
      pipeline: [
        { $match: { ...NOT_CANCELLED, placedAt: lastWhole(12, "month") } },
        {
          $group: {
            _id: { $dateToString: { date: "$placedAt", format: "%Y-%m", timezone } },
            orders: { $sum: 1 },
            revenue: { $sum: "$total" },
          },
        },
        { $sort: { _id: 1 } },
        { $project: { _id: 0, Month: "$_id", Orders: "$orders", Revenue: "$revenue" } },
      ],
      show: {
        title: "Revenue in the last 12 full months, without cancelled orders",
        formats: { Revenue: "USD" },
        chart: { kind: "line", x: "Month", y: ["Revenue"] },
      },
    },
  },
  {
    question: "What are the top 5 products by revenue in the last 30 days?",
    request: {
      operation: "aggregate",
      collection: "orders",
      pipeline: [
        { $match: { ...NOT_CANCELLED, placedAt: { $gte: daysAgo(30) } } },
        { $unwind: "$items" },
        {
          $group: {
            _id: "$items.name",
            units: { $sum: "$items.quantity" },
            revenue: { $sum: { $multiply: ["$items.quantity", "$items.unitPrice"] } },
          },
        },
        { $sort: { revenue: -1, _id: 1 } },
        { $limit: 5 },
        { $project: { _id: 0, Product: "$_id", Units: "$units", Revenue: "$revenue" } },
      ],
      show: {
        title: "Top 5 products in the last 30 days, without cancelled orders",
        formats: { Revenue: "USD" },
        chart: { kind: "bar", x: "Product", y: ["Revenue"] },
      },
    },
  },
  {
    question: "Why did payments fail in the last 90 days?",
    request: {
      operation: "aggregate",
      collection: "payments",
      pipeline: [
        { $match: { status: "failed", createdAt: { $gte: daysAgo(90) } } },
        { $group: { _id: "$failureReason", failures: { $sum: 1 }, amount: { $sum: "$amount" } } },
        { $sort: { failures: -1, _id: 1 } },
        { $project: { _id: 0, Reason: "$_id", Failures: "$failures", Amount: "$amount" } },
      ],
      show: {
        title: "Failed payments in the last 90 days",
        formats: { Amount: "USD" },
        chart: { kind: "bar", x: "Reason", y: ["Failures"] },
      },
    },
  },
  {
    question: "Who are our top 10 customers?",
    request: {
      operation: "aggregate",
      collection: "orders",
      pipeline: [
        { $match: NOT_CANCELLED },
        { $group: { _id: "$customerId", orders: { $sum: 1 }, spent: { $sum: "$total" } } },
        { $sort: { spent: -1, _id: 1 } },
        { $limit: 10 },
        ...join("customers", "_id", "customer"),
        {
          $project: {
            _id: 0,
            Customer: "$customer.name",
            Country: "$customer.address.country",
            Orders: "$orders",
            Spent: "$spent",
          },
        },
      ],
      show: { title: "Top 10 customers by total spent, without cancelled orders", formats: { Spent: "USD" } },
    },
  },
  {
    question: "How many customers signed up each week?",
    request: {
      operation: "aggregate",
      collection: "customers",
      pipeline: [
        { $match: { signedUpAt: lastWhole(12, "week") } },
        {
          $group: {
            _id: { $dateToString: { date: "$signedUpAt", format: "%G-W%V", timezone } },
            customers: { $sum: 1 },
          },
        },
        { $sort: { _id: 1 } },
        { $project: { _id: 0, Week: "$_id", Customers: "$customers" } },
      ],
      show: {
        title: "New customers in the last 12 full weeks",
        chart: { kind: "line", x: "Week", y: ["Customers"] },
      },
    },
  },
  {
    question: "What is the average order value by country?",
    request: {
      operation: "aggregate",
      collection: "orders",
      pipeline: [
        { $match: NOT_CANCELLED },
        { $group: { _id: "$shipping.country", orders: { $sum: 1 }, average: { $avg: "$total" } } },
        { $sort: { average: -1, _id: 1 } },
        {
          $project: {
            _id: 0,
            Country: "$_id",
            Orders: "$orders",
            "Average order": { $round: ["$average", 2] },
          },
        },
      ],
      show: {
        title: "Average order value by country, without cancelled orders",
        formats: { "Average order": "USD" },
        chart: { kind: "bar", x: "Country", y: ["Average order"] },
      },
    },
  },
  {
    question: "Which products have the worst reviews?",
    request: {
      operation: "aggregate",
      collection: "reviews",
      pipeline: [
        { $group: { _id: "$productId", reviews: { $sum: 1 }, rating: { $avg: "$rating" } } },
        { $sort: { rating: 1, _id: 1 } },
        { $limit: 5 },
        ...join("products", "_id", "product"),
        {
          $project: {
            _id: 0,
            Product: "$product.name",
            Reviews: "$reviews",
            Rating: { $round: ["$rating", 2] },
          },
        },
      ],
      show: { title: "The 5 products with the lowest average rating" },
    },
  },
];
