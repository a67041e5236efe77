version: 2

# Only some columns are documented. Without a catalog, these are all that dbt reports.
sources:
  - name: app
    tables:
      - name: riders
        columns:
          - name: phone
            description: Where receipts are sent
  - name: loaded
    tables:
      - name: trips

models:
  - name: charges
    columns:
      - name: fare
        data_tests: [not_null]
      - name: trip_id
        data_tests: [unique]
  - name: rider_totals
    config:
      tags: [personal]
    columns:
      - name: rider_id
        data_tests: [unique]
