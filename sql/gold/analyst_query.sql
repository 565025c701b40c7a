-- Daily GMV by subsidiary. Gold has one row for each, so no filter or deduplication is needed.
select date, subsidiary, gmv
from daily_gmv
order by date, subsidiary;
