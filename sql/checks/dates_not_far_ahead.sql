-- A mistyped year hides a sale on a day that never comes, or lets an event outrank every correction to it.
select purchase_id, release_date, transaction_datetime, purchase_total_value, purchase_load_id, purchase_line
from purchase_clean
where release_date > current_date + 31 or transaction_datetime > current_date + 31;
