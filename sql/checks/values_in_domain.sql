select purchase_id, purchase_status, purchase_total_value, item_quantity, subsidiary
from purchase_clean
where purchase_status not in ('INICIADA', 'APROVADA', 'CANCELADA', 'REEMBOLSADA')
    or purchase_total_value < 0
    or item_quantity <= 0
    or subsidiary <> lower(trim(subsidiary));
