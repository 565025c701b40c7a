"""A target is damaged at random, repaired with its own client, and validated."""

import random

import pytest

# Children come first, so the config's order is the wrong one.
CONFIG = """tables: [{name: items, pk: [purchase, n]}, {name: purchases, pk: id}, {name: people, pk: id},
    {name: teams, pk: id}, {name: visits}, {name: notes, pk: id}]"""
TABLES = ("teams", "people", "purchases", "items", "visits", "notes")
SCHEMA = """
create table teams (id int primary key, name varchar(20) not null unique, leader int {leader});
create table people (id int primary key, email varchar(30) not null unique, team int, boss int, seen {moment},
    size int generated always as (length(email)) {stored} {people_keys});
create table purchases (id int primary key, buyer int not null, total decimal(9, 2) {purchase_keys});
create table items (purchase int, n int, label varchar(20), primary key (purchase, n) {item_keys});
create table visits (page varchar(20), day date);
create table notes (id int, body varchar(20))"""
KEYS = {
    "people_keys": ", foreign key (team) references teams (id) on delete set null, foreign key (boss) references people (id)",
    "purchase_keys": ", foreign key (buyer) references people (id)",
    "item_keys": ", foreign key (purchase) references purchases (id) on delete cascade",
}
CYCLE = "alter table teams add foreign key (leader) references people (id)"
WORDS = ("'a'", "'A'", "'a '", "''", "'it''s;'", "'é'", "null")


def create(engine):
    has_keys = engine != "duckdb"  # It cannot change a row that another refers to.
    script = SCHEMA.format(
        leader="references people (id)" if engine == "sqlite" else "",
        moment="timestamp null on update current_timestamp" if engine == "mariadb" else "timestamp",
        stored="virtual" if engine == "duckdb" else "stored",
        **{name: text if has_keys else "" for name, text in KEYS.items()},
    )
    return f"{script}; {CYCLE}" if engine in ("postgresql", "mariadb") else script


def contents(chance, group):
    """A state that every constraint allows. Two of them differ in every way, with unique values on other rows."""
    teams, people, purchases = (chance.sample(range(group * 10, group * 10 + 8), 6) for _ in range(3))
    names, emails = chance.sample(range(7), 6), chance.sample(range(7), 6)
    pick = chance.choice
    rows = {
        "teams (id, name)": [f"{id_}, 'team {group} {name}'" for id_, name in zip(teams, names, strict=True)],
        "people (id, email, team)": [
            f"{id_}, '{'x' * email}@{group}.example', {pick([*teams, 'null'])}"
            for id_, email in zip(people, emails, strict=True)
        ],
        "purchases": [f"{id_}, {pick(people)}, {pick(['1.25', '2', 'null'])}" for id_ in purchases],
        "items": [f"{id_}, {n}, {pick(WORDS)}" for id_ in purchases for n in range(1, chance.randint(2, 3))],
        "visits": [f"{pick(WORDS[:3])}, {pick(['null', repr('2026-01-25')])}" for _ in range(10)],
    }
    statements = [f"insert into {table} values ({'), ('.join(values)})" for table, values in rows.items()]
    statements += [f"update teams set leader = {pick(people)} where id = {id_}" for id_ in teams[:3]]
    statements += [
        f"update people set boss = {pick(people)}, seen = '2026-01-0{chance.randint(1, 2)} 10:00:00' where id = {id_}"
        for id_ in people[:4]
    ]
    return "; ".join(statements)


def notes(chance, ids):
    return f"insert into notes values {', '.join(f'({id_}, {chance.choice(WORDS)})' for id_ in ids)}"


def repair_twice(move):
    script = move.write_script()
    for _ in range(2):
        assert move.apply(script) == "", script
        assert move.is_equal(*TABLES)
    return script


@pytest.mark.parametrize("engine", ["postgresql", "mariadb", "sqlite", "duckdb"])
def test_any_damage_is_repaired_and_a_second_run_changes_nothing(on, engine):
    """Each group of rows is a case of its own, and one validation takes them all."""
    move, chance = on(engine), random.Random(15)
    move.fill(create(engine))
    move.configure(CONFIG)
    for database, ids in ((move.source, range(1, 60)), (move.target, chance.choices(range(70), k=90))):
        groups = "; ".join(contents(chance, group) for group in range(12))
        database.run(f"begin; {groups}; {notes(chance, ids)}; commit")
    repair_twice(move)
    assert move.differences(agents=["reconciliation"], skip_reports=True) == []


@pytest.mark.parametrize("side", ["source", "target"])
def test_rows_that_only_one_side_has_go_in_the_order_of_their_foreign_keys(on, side):
    move = on("postgresql")
    move.fill(create("postgresql"))
    move.configure("tables: [{name: items}, {name: teams, pk: id}, {name: purchases, pk: id}, {name: people, pk: id}]")
    getattr(move, side).run(f"{contents(random.Random(15), 0)}; delete from visits")
    assert "purchases_buyer_fkey" not in repair_twice(move)
    assert move.rows("select count(*) from pg_constraint where contype = 'f'") == [[(5,)]]
