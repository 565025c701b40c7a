from hypothesis import given, settings
from hypothesis import strategies as st

from platform_assets_tests.home import Home
from platform_assets_tests.ingestion.cdc.events import PLACEHOLDER, declare, event, lines, mysql, postgresql

KEYS = st.integers(1, 3)
ACTIONS = st.sampled_from(["write", "touch", "touch", "delete", "move", "move in one event", "snapshot"])


def history(steps, source_at):
    """What a database does and its connector writes: the final table, and the events."""
    table, events = {1: {"id": 1, "body": "first", "n": 0}}, []
    for n, (action, key, other) in enumerate([("snapshot", 1, 1), *steps]):
        source, old = source_at(n), table.get(key)
        if action == "snapshot":  # It has the position of the change that comes next.
            events += [event("r", source_at(n + 1), each) for each in table.values()]
        elif action == "write" or old is None:
            table[key] = {"id": key, "body": f"body {n}", "n": n}
            events.append(event("u" if old else "c", source, table[key]))
        elif action == "delete":
            events += [event("d", source, before={"id": table.pop(key)["id"]}), None]
        elif action == "touch" or other in table:
            table[key] = old | {"n": n}
            events.append(event("u", source, table[key] | {"body": PLACEHOLDER}))
        else:
            table[other] = table.pop(key) | {"id": other}
            if action == "move":
                events += [event("d", source, before={"id": key}), None, event("c", source, table[other])]
            else:
                events.append(event("u", source, table[other] | {"body": PLACEHOLDER}, before=old))
    return ["|".join(map(str, table[key].values())) for key in sorted(table)], events


@settings(max_examples=20)
@given(
    st.lists(st.tuples(ACTIONS, KEYS, KEYS), min_size=4, max_size=14), st.booleans(), st.randoms(use_true_random=True)
)
def test_the_table_is_the_databases_whatever_the_order_and_split_of_files(tmp_path_factory, steps, is_mysql, random):
    source_at = (
        (lambda n: mysql(1 + n // 6, 95 + n % 6 // 2 * 5, n % 2)) if is_mysql else (lambda n: postgresql(95 + n))
    )
    expected, events = history(steps, source_at)
    events += random.sample(events, len(events) // 4)  # Delivery is at least once.
    random.shuffle(events)
    home = Home(tmp_path_factory.mktemp("debezium"))
    declare(home, "id: int; body: str; n: int")
    files = random.randint(1, min(4, len(events)))
    for number in range(files):
        home.drop(lines(*events[number::files]), f"t{number}.jsonl")
    assert {load.status for load in home.ingest().loads} <= {"loaded", "duplicate"}
    assert home.rows() == expected
