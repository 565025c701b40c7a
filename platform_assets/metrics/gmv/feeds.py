"""The three CDC feeds, and what a valid event of each is."""

from datetime import date, datetime
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, create_model

from platform_assets.core.config.settings import FeedName, GmvSettings
from platform_assets.core.models import Money, TableModel

FEEDS: tuple[FeedName, ...] = get_args(FeedName)
ID_OF = {"purchase": "purchase_id", "product_item": "prod_item_id", "purchase_extra_info": "purchase_id"}


def event_models(settings: GmvSettings) -> dict[FeedName, type[TableModel]]:
    amount = Annotated[Money, Field(ge=0)]
    subsidiary: Any = Literal[settings.subsidiaries]
    arrival: dict[str, Any] = {"transaction_datetime": datetime, "transaction_date": date}
    sequence: dict[str, Any] = {}
    if settings.sequence_column:
        sequence["event_sequence"] = Annotated[int, Field(alias=settings.sequence_column)]
    return {
        "purchase": create_model(
            "Purchase",
            __base__=TableModel,
            purchase_id=int,
            buyer_id=int,
            prod_item_id=int,
            order_date=date,
            release_date=date | None,
            producer_id=int,
            purchase_partition=int,
            prod_item_partition=int,
            purchase_total_value=amount,
            purchase_status=Literal["INICIADA", "APROVADA", "CANCELADA", "REEMBOLSADA"],
            **arrival,
            **sequence,
        ),
        "product_item": create_model(
            "ProductItem",
            __base__=TableModel,
            prod_item_id=int,
            prod_item_partition=int,
            product_id=int,
            item_quantity=Annotated[int, Field(gt=0)],
            purchase_value=amount,
            **arrival,
        ),
        "purchase_extra_info": create_model(
            "PurchaseExtraInfo",
            __base__=TableModel,
            purchase_id=int,
            purchase_partition=int,
            subsidiary=subsidiary,
            **arrival,
        ),
    }
