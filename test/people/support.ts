export const DEFINITIONS = `
collections:
  accounts:
    label: name
    link: https://crm.example/a/{slug}
    defaults: { live: { filter: { deleted: { $ne: true } } } }
    segments: { mine: { filter: { owner: { $me: email } } } }
    fields:
      tier: { values: { 1: Gold, 2: Silver } }
      plan: { references: plans }
  plans: { label: title }
  invoices: { fields: { account: { references: accounts, as: account }, lines.plan: { references: plans, as: plan } } }
metrics:
  revenue: { collection: invoices, value: { $sum: $amount }, time: at, dimensions: [account.region] }
  my_revenue_so_far: { metric: revenue, filter: { $segment: account.mine } }
  lines: { collection: invoices, unwind: lines, value: { $sum: 1 } }
  customers: { collection: accounts, value: { $sum: 1 } }
  seats: { collection: accounts, value: { $sum: $seats } }
`;

const account = (_id, name, owner, region, more = {}) => ({
  _id,
  name,
  owner,
  region,
  slug: `s ${_id}/x`,
  tier: 1,
  plan: 1,
  seats: _id,
  ...more,
});

/** Invoices are of yesterday, and their amounts tell which accounts a sum holds. */
export function dataOf(ann, bob) {
  const accounts = [
    account(1, "Müller & Söhne GmbH", ann, "EMEA"),
    account(2, "Acme Corp", bob, "NA"),
    account(3, "Acme Labs", ann, "EMEA"),
    account(4, "Großmann", ann.toUpperCase(), "NA"),
    account(5, "Twin", bob, "NA"),
    account(6, "Twin", bob, "EMEA"),
    account(7, "Gone Ltd", ann, "EMEA", { deleted: true }),
  ];
  const at = new Date(Date.now() - 86_400_000);
  return {
    accounts,
    plans: ["Pro", "Ёлка", "Ελληνικά", "株式会社トヨタ", "Cafe\u0301 Noe\u0308l"].map((title, at) => ({
      _id: at + 1,
      title,
    })),
    invoices: [1, 2, 3, 4].map((id) => ({
      _id: id,
      account: id,
      amount: 10 ** (id - 1),
      at,
      lines: [{ plan: 1 }, { plan: 2 }],
    })),
    costs: [{ _id: 1, amount: 77 }],
  };
}
