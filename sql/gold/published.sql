-- The latest version of each published day. A version is one file that holds every day it changed,
-- so reading gold this way never shows half a restatement. A day with no sales has one row, with no subsidiary.
select date, subsidiary, gmv, version
from gold_history
qualify version = max(version) over (partition by date);
