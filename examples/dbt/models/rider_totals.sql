-- dbt's column lineage names the CTE `people` as if it were a table.
with people as (
    select * from {{ source('app', 'riders') }}
)

select people.rider_id, people.phone, sum(trips.fare) as spent
from people
join {{ ref('trips') }} as trips on trips.rider_id = people.rider_id
group by people.rider_id, people.phone
