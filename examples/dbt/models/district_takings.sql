select district, sum(fare) as takings
from {{ ref('charges') }}
group by district
