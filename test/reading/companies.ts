import { readFileSync } from "node:fs";

const at = new Date("2026-11-10T12:00:00Z");
/** `count` documents, which take each field's values in turn. */
const rows = (count, fields) =>
  Array.from({ length: count }, (_, index) =>
    Object.fromEntries(
      Object.entries(fields).map(([name, values]) => [
        name,
        Array.isArray(values) ? values[index % values.length] : values,
      ]),
    ),
  );
const numbers = (count) => Array.from({ length: count }, (_, index) => index);
const inCountries = (...countries) => countries.map((country) => ({ country, fee: 5 }));

const shop = {
  definitions: readFileSync(new URL("../../examples/mango.yml", import.meta.url), "utf8"),
  data: {
    orders: rows(30, {
      placedAt: at,
      total: [20, 250],
      status: ["delivered", "delivered", "shipped", "cancelled"],
      channel: ["web", "app", "web"],
      shipping: inCountries("Germany", "France", "United Kingdom", "Japan", "United States"),
      customerId: numbers(6),
      items: [[{ productId: 0, quantity: 2, unitPrice: 10 }], [{ productId: 1, quantity: 1, unitPrice: 9 }]],
    }),
    customers: rows(6, {
      _id: numbers(6),
      name: ["Ada", "Ben", "Carla", "Dev", "Emil", "Farah"],
      signedUpAt: at,
      source: ["search", "referral"],
      address: inCountries("France", "Japan"),
    }),
    payments: rows(6, {
      createdAt: at,
      orderId: 0,
      amount: 20,
      status: ["failed", "paid"],
      method: ["card", "paypal"],
    }),
    products: rows(2, {
      _id: [0, 1],
      name: ["House Blend", "Sencha"],
      category: ["Coffee", "Tea"],
      inStock: 4,
      price: 9,
    }),
  },
};

const market = {
  definitions: `
calendar: { yearStarts: 2 }
scorecard: [revenue, MRR]
collections:
  organizations:
    label: name
    synonyms: [customer]
    segments: { vip: { filter: { tags: vip } } }
    fields: { region: { synonyms: [territory] } }
  staff: { label: name }
  invoices: { fields: { org: { references: organizations, as: account } } }
  subscriptions: { fields: { org: { references: organizations, as: account } } }
  events: { fields: { org: { references: organizations, as: account } } }
  targets: { fields: { region: { sameAs: { collection: organizations, field: region } } } }
  tickets:
    fields:
      org: { references: organizations, as: account }
      assignee: { references: staff, as: agent }
      priority: { values: { 1: urgent, 2: normal } }
  deals:
    segments: { mine: { filter: { ownerEmail: { $me: email } } } }
    fields: { owner: { references: staff, as: rep } }
metrics:
  revenue: { collection: invoices, value: { $sum: $amount }, time: issuedAt, format: USD, dimensions: [account.region, method, currency], target: { metric: revenue_target, per: month } }
  revenue_target: { collection: targets, value: { $sum: $amount }, time: month, format: USD, dimensions: [region] }
  revenue_ytd: { metric: revenue, window: year }
  refunds: { collection: invoices, value: { $sum: $refunded }, time: issuedAt, dimensions: [account.region] }
  costs: { collection: costs, value: { $sum: $amount }, time: month, format: USD }
  gross_margin: { formula: (revenue - costs) / revenue, format: percent }
  MRR: { collection: subscriptions, value: { $sum: $amount }, active: [startedAt, endedAt], format: USD, dimensions: [plan, account.region] }
  MRR_change: { movements: { of: organizations, metric: MRR } }
  customers: { collection: subscriptions, distinct: org, active: [startedAt, endedAt], dimensions: [account.region] }
  opening_customers: { metric: customers, at: start }
  churned_customers: { collection: subscriptions, distinct: org, time: endedAt, dimensions: [account.region] }
  logo_churn: { synonyms: [churn, churn rate], formula: churned_customers / opening_customers, format: percent }
  signups: { collection: organizations, value: { $sum: 1 }, time: createdAt, dimensions: [source, region, address.country] }
  active_users: { synonyms: [actives], collection: events, distinct: user, time: at, dimensions: [platform] }
  logins: { collection: events, value: { $sum: 1 }, time: at }
  MAU: { metric: active_users, window: 28 days }
  activation: { funnel: { of: organizations, steps: [signups, logins, revenue] }, dimensions: [source] }
  stickiness: { retention: { of: organizations, cohort: signups, activity: logins } }
  tickets: { collection: tickets, value: { $sum: 1 }, time: createdAt, dimensions: [priority, status] }
  open_tickets: { collection: tickets, filter: { status: open }, value: { $sum: 1 }, dimensions: [priority] }
  CSAT: { collection: tickets, value: { $avg: $csat }, time: createdAt, dimensions: [agent.name] }
  first_response_time: { collection: tickets, percentile: { of: wait, p: 50 }, time: createdAt, dimensions: [priority] }
  p90_first_response_time: { collection: tickets, percentile: { of: wait, p: 90 }, time: createdAt }
  bookings: { collection: deals, filter: { stage: won }, value: { $sum: $amount }, time: closedAt }
  pipeline: { collection: deals, filter: { stage: { $in: [demo, proposal] } }, value: { $sum: $amount }, dimensions: [stage] }
  win_rate: { collection: deals, value: { $avg: { $cond: [{ $eq: [$stage, won] }, 1, 0] } }, time: closedAt, format: percent }
`,
  data: {
    organizations: rows(6, {
      _id: numbers(6),
      name: ["Acme Corp", "Müller & Söhne GmbH", "Globex", "Twin Ltd", "Twin Ltd", "Acme Corporation (EU)"],
      region: ["EMEA", "APAC", "AMER"],
      source: ["organic", "paid_search"],
      address: inCountries("FR", "MY", "IN"),
      tags: [["vip"], []],
      createdAt: at,
    }),
    staff: rows(2, { _id: [0, 1], name: ["Sam Lee", "Priya Nair"] }),
    invoices: rows(6, {
      org: numbers(6),
      amount: 10,
      refunded: 1,
      method: ["card", "wire"],
      currency: ["USD", "EUR"],
      issuedAt: at,
    }),
    subscriptions: rows(6, {
      org: numbers(6),
      amount: 10,
      plan: ["starter", "growth"],
      startedAt: at,
      endedAt: [null, at],
    }),
    events: rows(6, { org: numbers(6), user: numbers(3), platform: ["web", "ios"], at }),
    tickets: rows(6, {
      org: 0,
      assignee: [0, 1],
      priority: [1, 2],
      status: ["open", "solved"],
      csat: 4,
      wait: 9,
      createdAt: at,
      solvedAt: at,
    }),
    deals: rows(8, {
      owner: [0, 1],
      ownerEmail: "ann@example.com",
      stage: ["won", "lost", "demo", "proposal"],
      amount: 9,
      closedAt: at,
    }),
    targets: rows(3, { region: ["EMEA", "APAC", "AMER"], amount: 30, month: new Date("2026-11-01") }),
    costs: rows(1, { amount: 30, month: at }),
  },
};

const carrier = {
  definitions: `
collections:
  depots: { label: name }
  shipments:
    segments: { heavy: { filter: { kg: { $gte: 30 } } } }
    fields: { depotId: { references: depots, as: depot } }
  claims: { fields: { depotId: { references: depots, as: depot } } }
  drivers: { fields: { depotId: { references: depots, as: depot } } }
metrics:
  shipments: { synonyms: [parcels], collection: shipments, value: { $sum: 1 }, time: bookedAt, dimensions: [service, status, billing, origin.country, destination.country] }
  freight_revenue: { synonyms: [turnover], collection: shipments, value: { $sum: $price }, time: bookedAt, format: EUR, dimensions: [service] }
  on_time_rate: { synonyms: [OTD], collection: shipments, value: { $avg: $onTime }, time: deliveredAt, format: percent }
  transit_time: { collection: shipments, value: { $avg: $hours }, time: deliveredAt, format: hours, dimensions: [service] }
  claims: { collection: claims, value: { $sum: 1 }, time: filedAt, dimensions: [claimReason] }
  claimCost: { collection: claims, value: { $sum: $paid }, time: filedAt, dimensions: [claimReason] }
  claim_rate: { ratio: [claims, shipments], format: percent }
  drivers: { synonyms: [headcount], collection: drivers, value: { $sum: 1 }, active: [hiredAt, leftAt] }
`,
  data: {
    depots: rows(2, { _id: [0, 1], name: ["Oslo", "Malmö"] }),
    shipments: rows(12, {
      depotId: [0, 1],
      service: ["express", "economy", "overnight", "average"],
      status: ["delivered", "booked"],
      billing: ["monthly", "prepaid"],
      origin: inCountries("NO", "SE"),
      destination: inCountries("SE", "NO", "DK"),
      kg: [2, 40],
      price: 9,
      onTime: [1, 0],
      hours: 20,
      bookedAt: at,
      deliveredAt: at,
    }),
    claims: rows(4, { depotId: [0, 1], claimReason: ["damage", "loss"], paid: 50, filedAt: at }),
    drivers: rows(4, { depotId: [0, 1], hiredAt: at, leftAt: [null, at] }),
  },
};

export const COMPANIES = { shop, market, carrier };
