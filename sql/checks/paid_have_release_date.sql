-- Without a release date a purchase belongs to no day.
select purchase_id, purchase_status, purchase_total_value, purchase_load_id, purchase_line
from purchase_clean cross join rules
where release_date is null
    and (purchase_status = 'APROVADA' or (purchase_status = 'REEMBOLSADA' and rules.refunds = 'include'));
