-- Purchases whose last event to arrive did not win. Ordering by arrival alone would count these differently.
select purchase_id, purchase_status, purchase_total_value, release_date, overruled_events
from purchase_clean
where overruled_events > 0;
