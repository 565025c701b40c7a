-- Events that arrived after a purchase's winning one and lost to it, for purchases that are or were on $day.
-- Someone who sent a correction looks for it here.
select winner.purchase_id, event.purchase_status, event.purchase_total_value, event.release_date, file, event._line, winner.purchase_status
from new_silver as winner
join purchase as event using (purchase_id)
join past_files on load_id = event._load_id
where (event.transaction_datetime, event._load_id, event._line) > (winner.transaction_datetime, winner.purchase_load_id, winner.purchase_line)
    and $day in (winner.release_date, event.release_date)
order by all;
