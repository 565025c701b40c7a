-- Ingest lets in only listed subsidiaries, so these were loaded under an earlier list.
select subsidiary, count(*) as purchases
from purchase_clean
where subsidiary <> 'unknown' and subsidiary not in (select subsidiary from subsidiaries)
group by subsidiary;
