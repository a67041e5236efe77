-- A `select *` has no column lineage, so a column's trace has a gap here.
{{ config(materialized='view') }}
select * from {{ source('loaded', 'trips') }}
