from platform_assets.defs.runs import Attempts
from platform_assets.ingestion.inbox.incoming import Arrival
from platform_assets.ingestion.inbox.quiet_period import Watch
from platform_assets.storage.stores.folder import StoredFile


def poll(watch, now, *files):
    ready = watch.stable_files({"t": [Arrival(StoredFile(1, name, size), None) for name, size in files]}, 10, now)
    return [arrival.name for arrival in ready.get("t", [])]


def test_a_file_is_ready_once_it_has_stood_still_for_the_quiet_period():
    watch = Watch()
    assert [poll(watch, now, ("a", size)) for now, size in ((0, 1), (9, 2), (18, 2), (19, 2))] == [[], [], [], ["a"]]


def test_a_file_waits_for_an_older_one_of_its_source():
    watch = Watch()
    poll(watch, 0, ("old", 1), ("new", 1))
    assert poll(watch, 10, ("old", 2), ("new", 1)) == []
    assert poll(Watch.model_validate_json(watch.model_dump_json()), 20, ("old", 2), ("new", 1)) == ["old", "new"]


def test_the_same_work_is_tried_again_under_new_keys_and_ever_less_often():
    watch = Attempts()
    keys = {now: key for now in range(500) if (key := watch.next_key("work", now))}
    assert (list(keys), len(set(keys.values()))) == ([0, 30, 90, 210, 450], 5)
    assert watch.next_key("other work", 500)
