-- Events that arrived after a purchase's winning one and lost to it, for purchases that are or were on $day.
-- Someone who sent a correction looks for it here.
select
    winner.purchase_id,
    event.purchase_status as status,
    event.purchase_total_value as amount,
    event.release_date,
    file,
    event._line as line,
    case when winner.is_deleted then 'deleted' else winner.purchase_status end as overruled_by
from new_silver as winner
join purchase as event using (purchase_id)
join past_files on load_id = event._load_id
where (event.transaction_datetime, event._load_id, event._line) > (winner.transaction_datetime, winner.purchase_load_id, winner.purchase_line)
    and $day in (winner.release_date, event.release_date)
order by all;
