# What `make run` runs, from the top of the clone. Folders of CSV files stand in for the warehouse, the shop's
# database and the bucket.
sources:
  - url: examples/repository
datasources:
  - {connection: warehouse, url: examples/data/warehouse, on_change: true}
  - {connection: shop-db, url: examples/data/shop}
  - {connection: landing, url: examples/data/landing, on_change: true}
