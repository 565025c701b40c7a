select purchase_id, count(*) as times
from purchase_clean
group by purchase_id
having count(*) > 1;
