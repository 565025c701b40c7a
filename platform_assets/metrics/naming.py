"""What a metric's folders, tables, commands and settings are called. GMV has names of its own."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Naming:
    metric: str
    title: str  # In a sentence.
    folder: str  # Holds silver/, gold/ and gold_history/. It is empty, or ends in a slash.
    provenance_folder: str  # In bronze, so that history can be restored from bronze alone. No source has such a name.
    lock: str
    silver_table: str
    gold_table: str
    history_table: str
    source_noun: str
    row_noun: str
    entry_noun: str

    @property
    def is_gmv(self) -> bool:
        return self.metric == "gmv"

    def command(self, verb: str, arguments: str = "") -> str:
        start = f"gmv {verb}" if self.is_gmv else f"metric {verb} {self.metric}"
        return f"{start} {arguments}".strip()

    def setting(self, key: str) -> str:
        return f"gmv.{key} in platform.yaml" if self.is_gmv else f"{key} in metrics/{self.metric}.yml"


GMV = Naming(
    metric="gmv",
    title="GMV",
    folder="",
    provenance_folder="bronze/_publications",
    lock="gmv",
    silver_table="purchase_clean",
    gold_table="daily_gmv",
    history_table="gold_history",
    source_noun="feed",
    row_noun="event",
    entry_noun="purchase",
)


def naming_of(metric: str) -> Naming:
    if metric == GMV.metric:
        return GMV
    return Naming(
        metric=metric,
        title=metric,
        folder=f"metrics/{metric}/",
        provenance_folder=f"bronze/_metric_publications/{metric}",
        lock=f"metric {metric}",
        silver_table=f"silver_{metric}",
        gold_table=f"daily_{metric}",
        history_table=f"history_{metric}",
        source_noun="source",
        row_noun="row",
        entry_noun="entry",
    )
