-- With `--vars '{fail: true}'` the low fares go missing, and the `not_null` test fails.
select
    trip_id,
    district,
    {% if var('fail', false) %} case when fare > 2 then fare end {% else %} fare {% endif %} as fare
from {{ ref('trips') }}
