"""A schema with every type of MySQL's that pgloader can create, moved by pgloader with its default casts."""

import subprocess

import sqlalchemy as sa

from platform_assets.migration.config.auto_config import discover
from platform_assets_tests.servers import program

SHOP = """
alter database collate utf8mb4_bin;
create table makers (
    id int unsigned auto_increment primary key,
    email varchar(80) collate utf8mb4_general_ci not null unique,
    country char(2) not null default 'PT',
    is_active tinyint(1) not null default 1,
    tier enum('basic', 'gold') not null default 'basic',
    joined datetime not null default current_timestamp,
    changed timestamp not null default current_timestamp on update current_timestamp,
    key by_country (country, tier)
);
create table parts (
    id bigint auto_increment primary key, maker_id int unsigned not null,
    tiny tinyint, tiny_u tinyint unsigned, small smallint, small_u smallint unsigned, medium mediumint,
    medium_u mediumint unsigned, whole int default 0, padded int(5) zerofill, big bigint, big_u bigint unsigned,
    price decimal(12,2) not null default 0.00, weight float, width float(10,2), ratio double, depth double(10,2),
    is_sold bit(1), flags bit(8), day date, seen datetime(6), stamped timestamp(3) null, opens time(3), made year,
    code char(4), name varchar(40), t1 tinytext, t2 text, t3 mediumtext, t4 longtext, doc json,
    b1 binary(2), b2 varbinary(9), b3 tinyblob, b4 blob, b5 mediumblob, b6 longblob,
    colours set('red', 'blue', 'sea green'), token uuid, place point, spot geometry, route linestring,
    constraint sane_price check (price >= 0),
    foreign key (maker_id) references makers (id) on delete cascade
);
create table stock (
    part_id bigint, shelf smallint, units int not null default 0,
    primary key (part_id, shelf), foreign key (part_id) references parts (id)
);
create view gold_makers as select id, email from makers where tier = 'gold';
create trigger no_debt before insert on stock for each row set new.units = greatest(new.units, 0);
insert into makers (email, tier) values ('ana@example.com', 'gold'), ('rui@example.com', 'basic');
insert into parts values (
    1, 1, -128, 255, -32768, 65535, -8388608, 16777215, -2147483648, 42, -9223372036854775808, 18446744073709551615,
    19.9, 1.2345678, 1234567.88, 0.1e0 + 0.2e0, 1.14, 1, 5, '2026-01-25', '2026-01-25 10:00:00.000001',
    '2026-07-25 10:00:00.25', '23:59:59.5', 2026, 'a', 'Jo\u00e3o \U0001f600 ', '', 'a\tb', 'two\nlines', 'NULL', '{"a": [1.50]}',
    'a', x'00ff', '', x'5c', x'0a', x'00', 'red,sea green', uuid(), point(1.5, -2.5), point(0, 1),
    linestring(point(0, 0), point(1, 1.5))
);
insert into parts (maker_id, weight, colours) values (2, 0.1, '');
insert into stock values (1, 1, 5), (2, 1, 0)
"""
NEW_ROWS = """
insert into makers (email) values ('eva@example.com');
insert into parts (maker_id, colours) select max(id), '{blue}' from makers;
insert into stock (part_id, shelf) select max(id), 1 from parts
"""
MENDED = {
    ("cell_values", "parts", "weight"),  # pgloader reads a float with six digits.
    ("not_null", "makers", "changed"),  # It drops these two from a timestamp that has ON UPDATE.
    ("defaults", "makers", "changed"),
    ("check_constraints", "parts", "price"),
    ("column_capacity", "parts", "padded"),  # ZEROFILL implies UNSIGNED, and it makes a signed integer.
}
LEFT_BY_HAND = {
    ("check_constraints", "parts", "doc"),  # MariaDB's JSON becomes text that takes anything.
    ("collations", "makers", None),
    ("collations", "parts", None),
    ("triggers", "stock", None),
    ("views", "(database)", "gold_makers"),
}


def losses(move):
    return {(each.rule, each.table, each.column) for each in move.last.findings}


def test_the_first_run_names_just_what_pgloader_lost_and_the_repair_makes_the_target_usable(on, tmp_path):
    move = on("mariadb", "postgresql")
    move.source.run(SHOP)
    urls = [
        sa.make_url(database.url).set(drivername=scheme).render_as_string(hide_password=False)
        for database, scheme in ((move.source, "mysql"), (move.target, "postgresql"))
    ]
    # A datetime has no zone, and pgloader would take it to be in the server's.
    load = [program("pgloader"), "--root-dir", tmp_path, "--on-error-stop", "--set", "timezone = 'UTC'", *urls]
    loaded = subprocess.run(load, capture_output=True, text=True, timeout=120)
    assert "ERROR" not in loaded.stdout + loaded.stderr

    variables = dict(zip(("SOURCE_DB_URI", "TARGET_DB_URI"), urls, strict=True))
    move.home.variables(**variables)
    move.config.write_text(discover(variables, None, (), (), move.home.root)[0])
    assert move.differences() == [("changed", "1", "weight", "1.2345678", "1.23457")]
    assert losses(move) == MENDED | LEFT_BY_HAND

    assert (move.apply(move.script()), move.apply(move.script(".ddl.sql"))) == ("", "")
    assert move.differences() == []
    assert losses(move) <= LEFT_BY_HAND
    move.target.run(NEW_ROWS)
    assert move.rows("select part_id, units from stock") == [[(1, 5), (2, 0), (3, 0)]]
