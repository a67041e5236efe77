-- dbt's column lineage names the CTE `people` as if it were a table.
-- With `--vars '{drop_phone: true}'` it loses a column that Airflow reads.
with people as (
    select * from {{ source('app', 'riders') }}
)

select
    people.rider_id,
    {% if not var('drop_phone', false) %} people.phone, {% endif %}
    sum(trips.fare) as spent
from people
join {{ ref('trips') }} as trips on trips.rider_id = people.rider_id
group by people.rider_id, people.phone
