"""The sources of docs/change-feeds.md, as they are written there."""

import re

from platform_assets_tests.ingestion.cdc.events import event, lines
from platform_assets_tests.test_manual import blocks

EARLY, LATE = "2026-01-25 10:00:00.000001", "2026-01-25 11:00:00.000001"


def airbyte(id_, amount, lsn, deleted_at=None):
    return {"_airbyte_data": {"id": id_, "amount": amount, "_ab_cdc_lsn": lsn, "_ab_cdc_deleted_at": deleted_at}}


FILES = {
    "dms_orders_1.csv": f"Op,committed_at,id,amount\nU,{LATE},1,12.50\nD,{LATE},2,\n",
    "dms_orders_2.csv": f"committed_at,id,amount\n{EARLY},1,1.00\n{EARLY},2,2.00\n",
    "airbyte_orders.jsonl": lines(airbyte(1, 12.5, 10), airbyte(2, None, 11, LATE), airbyte(2, 2, 9)),
    "fivetran_orders.csv": f"id,amount,_fivetran_synced,_fivetran_deleted\n1,12.50,{LATE}+00,FALSE\n2,2,{LATE}+00,TRUE\n",
    "debezium_orders.jsonl": lines(event("c", 1, {"id": 1, "amount": "BOI=", "paid_at": 1769351400000000})),
}


def test_each_recipe_loads_its_tools_files(home):
    for code, _ in blocks("docs/change-feeds.md", "python"):
        home.write(re.match(r"# (\S+)", code)[1], code)
    for name, content in FILES.items():
        assert home.load(content, name).status == "loaded"
    for tool in ("dms", "airbyte", "fivetran", "debezium"):
        assert home.rows(f"{tool}_orders", "id, amount") == ["1|12.50"]
