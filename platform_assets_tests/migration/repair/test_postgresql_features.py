"""Rules, inheritance, partitions and routines, as older PostgreSQL schemas use them."""

SCHEMA = """
    create table pay (id int primary key, amount int);
    create table pay_old () inherits (pay);
    insert into pay values (1, 1);
    insert into pay_old values (2, 2);
    create table notes (id int primary key, share real);
    insert into notes values (1, 0.15), (2, 0.05), (3, 1);
    create rule keep as on delete to notes where old.id > 0 do instead nothing;
    create rule quiet as on update to pay_old do instead nothing;
    create table log (id int primary key, n int) partition by range (id);
    create table log_1 partition of log for values from (0) to (9);
    alter table log_1 add constraint positive check (n > 0), add constraint once unique (n);
    create index by_n on log_1 (n, id);
    create function twice(int) returns int language sql as 'select $1 * 2';
    create view z as select twice(id) from notes;
    create view a as select * from z;
    create materialized view m as select 1 as n;
    alter table pay_old add constraint late foreign key (amount) references notes deferrable initially deferred
"""
DAMAGE = """
    alter table pay_old alter constraint late not deferrable;
    delete from pay_old; drop rule quiet on pay_old;
    update notes set share = round(share::numeric, 1); insert into notes values (4, 4);
    alter table log_1 drop constraint positive; drop index by_n;
    drop function twice cascade; refresh materialized view m with no data
"""


def test_losses_are_named_and_the_repair_does_no_harm(on):
    move = on("postgresql")
    move.configure("tables: [{name: pay, pk: id}, {name: pay_old, pk: id}, {name: notes, pk: id}, {name: log, pk: id}]")
    move.fill(SCHEMA, then=DAMAGE)
    left = [
        ("check_constraints", "The target lacks positive, CHECK ((n > 0)), on the partition log_1."),
        ("indexes", "The target lacks by_n, btree (n, id), on the partition log_1."),
        ("triggers", "The target lacks the rule quiet, instead of update, or has it disabled."),
    ]
    move.validate(force=True)
    messages = " ".join(each.message for each in move.last.findings)
    for loss in ("initially deferred in the source", "public.m is not populated"):
        assert loss in messages
    script = move.script()
    assert "Other tables inherit from it" in script
    assert "alter column" not in script
    assert [move.apply(each) for each in (script, script, move.script(".ddl.sql"))] == ["", "", ""]

    assert move.differences() == []
    rules = ("check_constraints", "foreign_keys", "indexes", "routines", "triggers", "unique_constraints", "views")
    assert sorted((each.rule, each.message) for each in move.last.findings if each.rule in rules) == left
