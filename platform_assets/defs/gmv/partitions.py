"""What gold's partitions show."""

import base64
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import dagster as dg

from platform_assets.defs.steps import table
from platform_assets.gmv import restating
from platform_assets.gmv.explaining import Line
from platform_assets.gmv.gold import Day
from platform_assets.gmv.history import total
from platform_assets.gmv.restating import Withheld

SHOWN_ROWS = 100


def described(day: Day, key: date) -> dict[str, Any]:
    said = {
        "dagster/partition_row_count": len(day.figures),
        "gmv": str(day.gmv),
        "gmv_plot": float(day.gmv),  # Dagster plots only floats. The figure itself is `gmv`.
        "by_subsidiary": table([{"subsidiary": name, "gmv": gmv} for name, gmv in day.figures.items()]),
        "history_version": str(day.version),
    }
    if day.restated:
        said |= {
            "restated_from": str(total(day.before or {})),
            "moved_by": _lines(day.movements, rest="other movements"),
        }
    if day.purchases is not None:
        said |= {"purchases": day.purchases} | ({"largest_purchases": _lines(day.largest)} if day.largest else {})
    return said | ({"every_purchase": f"platform-assets gmv explain {key}"} if day.figures or day.restated else {})


def _lines(lines: Sequence[Line], rest: str = "") -> dg.MetadataValue:
    """Past SHOWN_ROWS, the smaller ones are one row, so that the amounts still sum to the change."""
    by_size = sorted(lines, key=lambda each: -abs(each.amount))
    rows: list[dict[str, object]] = [
        {name: value for name, value in vars(each).items() if rest or name != "reason"} for each in by_size[:SHOWN_ROWS]
    ]
    if others := by_size[SHOWN_ROWS:]:
        rows.append(
            dict.fromkeys(rows[0])
            | {"reason": f"{len(others):,} {rest}", "amount": sum(each.amount for each in others)}
        )
    return table(rows)


def picture(png: bytes | None) -> dict[str, Any]:
    image = f"![GMV by subsidiary](data:image/png;base64,{base64.b64encode(png or b'').decode()})"
    return {"gmv_over_time": dg.MetadataValue.md(image)} if png else {}


def gaps(days: Mapping[date, Withheld]) -> dict[str, Any]:
    rows = [
        {"date": day, "why": e.why, "published": total(e.published.figures), "silver": total(e.current), "gap": e.gap}
        for day, e in days.items()
    ]
    said: dict[str, Any] = (
        {"summary": " ".join(restating.told(days)), "days": table(rows[-SHOWN_ROWS:])} if days else {}
    )
    if restating.to_review(days):
        config = f"approve: '{restating.change_id(days)}'\n      approved_by: ''\n      approval_reason: ''"
        said["to_approve"] = dg.MetadataValue.md(
            f"Launch `build_gold` for any published day, with:\n\n```yaml\nops:\n  gold__daily_gmv:\n    config:\n      {config}\n```"
        )
    return said
