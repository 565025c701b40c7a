-- The server frees the turns of a machine that has been silent for 60 s, where its default is over two hours.
-- A turn is waited for, and then held, on a connection that does nothing else, so no other limit may end it.
select set_config(name, wanted.setting, false)
from (
    values
    ('tcp_keepalives_idle', '30'),
    ('tcp_keepalives_interval', '10'),
    ('tcp_keepalives_count', '3'),
    ('tcp_user_timeout', '60000'),
    ('statement_timeout', '0'),
    ('lock_timeout', '0'),
    ('transaction_timeout', '0'),
    ('idle_session_timeout', '0')
) as wanted (name, setting)
where current_setting(name, true) is not null; -- An older server lacks some.
