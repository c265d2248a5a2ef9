rules:
  - A country is a two-letter code.
collections:
  orders:
    defaults:
      real: { filter: { isTest: { $ne: true } } }
    segments:
      large: { filter: { total: { $gte: 20 } } }
metrics:
  revenue: { collection: orders, value: { $sum: $total }, time: placedAt, format: USD, dimensions: [country] }
  sales: { collection: orders, value: { $sum: 1 }, time: placedAt }
  basket: { ratio: [revenue, sales] }
