"""Seeded CDC events that look like a shop's, faults of delivery included."""

import csv
import random
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import TypeVar

from platform_assets.core.config.settings import GmvSettings
from platform_assets.core.errors import ConfigError
from platform_assets.metrics.gmv.feeds import event_models
from platform_assets.storage.atomic import replacing

T = TypeVar("T")
Event = dict[str, object]

# Dealt like cards, so the shares hold exactly in every ten purchases, and the faults in every fifteen.
_PATHS = [("APROVADA",)] * 4 + [("APROVADA", "REEMBOLSADA")] + [("CANCELADA",)] * 2 + [()] * 3
_FAULTS = ["duplicate", "correction", "late"] + [""] * 12


def write_mock(inbox: Path, settings: GmvSettings, last_day: date, purchases: int, seed: int) -> list[Path]:
    """Orders fall in the year from `start_date`, up to `last_day`. Each seed has purchase ids of its own."""
    days = min((last_day - settings.start_date).days + 1, 365)
    if days < 1:
        raise ConfigError(f"No day is over since gmv.start_date, {settings.start_date}. Set it earlier.")
    chance = random.Random(seed)
    paths, faults = _dealt(_PATHS, chance), _dealt(_FAULTS, chance)
    files = {feed: inbox / f"{feed}_mock_{seed}.csv" for feed in event_models(settings)}
    with ExitStack() as stack:
        writers = {}
        for feed, model in event_models(settings).items():
            file = stack.enter_context(
                stack.enter_context(replacing(files[feed])).open("w", encoding="utf-8", newline="")
            )
            writers[str(feed)] = csv.DictWriter(
                file, list(model.model_fields), extrasaction="ignore", lineterminator="\n"
            )
            writers[feed].writerow({name: field.alias or name for name, field in model.model_fields.items()})
        for number in range(1, purchases + 1):
            ordered = datetime.combine(settings.start_date, time()) + timedelta(minutes=chance.randrange(days * 1440))
            story = _story(seed * 10**9 + number, ordered, next(paths), next(faults), settings, chance)
            for name, event, arrived in story:
                writers[name].writerow(event | {"transaction_datetime": arrived, "transaction_date": arrived.date()})
    return list(files.values())


def _dealt(deck: list[T], chance: random.Random) -> Iterator[T]:
    while True:
        yield from chance.sample(deck, len(deck))


def _story(
    id_: int, ordered: datetime, path: tuple[str, ...], fault: str, settings: GmvSettings, chance: random.Random
) -> list[tuple[str, Event, datetime]]:
    """Everything that the three feeds say about one purchase, with the time at which each event arrives."""
    quantity, price = chance.randint(1, 6), Decimal(chance.randrange(990, 29_991)).scaleb(-2)
    month = ordered.year * 100 + ordered.month
    event: Event = {
        **dict.fromkeys(("purchase_id", "prod_item_id"), id_),
        **dict.fromkeys(("purchase_partition", "prod_item_partition"), month),
        "buyer_id": chance.randint(10_000, 99_999),
        "producer_id": chance.randint(1001, 1005),
        "product_id": chance.randint(5001, 5025),
        "order_date": ordered.date(),
        "item_quantity": quantity,
        "purchase_value": price,
        "purchase_total_value": quantity * price,
        "subsidiary": chance.choice(settings.subsidiaries),
        "purchase_status": "INICIADA",
        "event_sequence": 0,
    }
    story = [(feed, event, ordered) for feed in ("product_item", "purchase_extra_info", "purchase")]
    timestamp = ordered
    for step, status in enumerate(path, 1):
        timestamp += (
            timedelta(days=chance.randint(1, 7))
            if status == "REEMBOLSADA"
            else timedelta(minutes=chance.randint(1, 90))
        )
        event = event | {"purchase_status": status, "event_sequence": step}
        if status == "APROVADA":
            event["release_date"] = timestamp.date()
        story.append(("purchase", event, timestamp))

    later = timestamp + timedelta(days=chance.randint(1, 14))
    if fault == "duplicate":
        story.append(chance.choice(story))
    elif fault == "late":
        feed, delayed, _ = story.pop(chance.randrange(len(story)))
        story.append((feed, delayed, later))
    elif fault == "correction":
        change = {"item_quantity": quantity + 1, "purchase_total_value": (quantity + 1) * price, "event_sequence": 9}
        story += [(feed, event | change, later) for feed in ("purchase", "product_item")]
    return story
