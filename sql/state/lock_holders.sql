-- PostgreSQL shows an advisory lock's key in two halves.
select pid = pg_backend_pid() as is_this_connection
from pg_locks
where locktype = 'advisory' and granted and objsubid = 1 and (classid::bigint << 32 | objid::bigint) = %s;
