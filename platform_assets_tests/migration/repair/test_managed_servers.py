"""A migration's checks and repair on MySQL that demands primary keys, and behind PgBouncer in transaction mode."""

from platform_assets_tests.migration.checks.test_structure import BOTH, after_the_offered_ddl, found

SHOP = """
create table p (
    id int auto_increment primary key, email varchar(80) not null unique, amount decimal(12,2) default 0 check (amount >= 0),
    mood enum('good', 'bad') default 'good', state varchar(9) default 'it''s' check (state in ('it''s', 'done')),
    seen datetime(6) default current_timestamp(6), doc json, twice int as (id_of * 2) stored, id_of int
);
create table c (id int auto_increment primary key, p_id int, constraint parent foreign key (p_id) references p (id));
create view emails as select email from p;
insert into p (email, amount, seen, doc) values
    ('a', 1.10, '2026-01-01 10:00:00.5', '{"a": [1]}'), ('é', 2.20, '2026-01-02', null), ('c', 3.30, '2026-01-03', null);
insert into c (p_id) values (1), (2), (3)
"""


def test_mysql_has_its_structure_checked_and_its_rows_repaired(on):
    move = on("mysql")
    move.configure(BOTH)
    move.fill(SHOP)
    assert found(move) == []
    move.target.run(
        """alter table c drop foreign key parent; alter table p drop check p_chk_1, drop check p_chk_2, drop index email;
        alter table p alter state drop default"""
    )
    assert found(move) == [
        "check_constraints p.amount HIGH",
        "check_constraints p.state HIGH",
        "defaults p.state HIGH",
        "foreign_keys c.p_id HIGH",
        "unique_constraints p.email HIGH",
    ]
    assert after_the_offered_ddl(move) == []
    move.target.run(
        """delete from c where id = 2; delete from p where id = 2; update p set amount = 9, doc = '[]' where id = 1;
        insert into p (id, email) values (7, 'extra'); insert into c values (7, 7);
        update p set email = 'z' where id = 1; update p set email = 'a' where id = 3; update p set email = 'c' where id = 1"""
    )
    move.repair()
    assert move.is_equal("p", "c")


def test_both_sides_are_read_through_a_pooler(on):
    move = on("pgbouncer")
    move.configure(BOTH)
    move.fill(
        """create table p (id int primary key, at timestamptz); create table c (id int primary key, p_id int references p);
        insert into p values (1, '2026-01-01 00:00Z'), (2, null); insert into c values (1, 1)""",
        then="delete from p where id = 2",
    )
    move.repair()
    assert move.differences() == []
