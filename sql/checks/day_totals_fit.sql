-- Gold stores DECIMAL(18, 2). `figures` is gold/daily_gmv.sql.
select date, subsidiary, gmv
from figures
where gmv > 9999999999999999.99;
