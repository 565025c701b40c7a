"""The customer model, with and without its own validators, and a seeded file of customers."""

import csv
import random
import re
from datetime import date, timedelta
from pathlib import Path

from pydantic import EmailStr, Field, field_validator

from platform_assets import TableModel

_NOT_PHONE = re.compile(r"[^0-9+]")


class PlainCustomer(TableModel):
    customer_id: str = Field(alias="Customer Id", max_length=20)
    first_name: str = Field(alias="First Name", max_length=50)
    last_name: str = Field(alias="Last Name", max_length=50)
    company: str = Field(alias="Company", max_length=100)
    city: str = Field(alias="City", max_length=50)
    country: str = Field(alias="Country", max_length=60)
    phone_one: str = Field(alias="Phone 1", max_length=25)
    phone_two: str = Field(alias="Phone 2", max_length=25)
    email: EmailStr = Field(alias="Email")
    subscription_date: date = Field(alias="Subscription Date")
    website: str = Field(alias="Website", max_length=100)


class Customer(PlainCustomer):
    @field_validator("phone_one", "phone_two", mode="before")
    @classmethod
    def _digits(cls, phone: str) -> str:
        return _NOT_PHONE.sub("", phone)

    @field_validator("email", mode="before")
    @classmethod
    def _lower(cls, email: str) -> str:
        return email.lower()


MODELS = {"validators": Customer, "plain": PlainCustomer}


def write_customers(path: Path, rows: int) -> None:
    """Ids, phones and emails are all distinct, so that nothing is gained from repeats. A third of rows have quotes."""
    chance = random.Random(0)
    words = ["".join(chance.choices("aeioubdfglmnrst", k=chance.randint(4, 9))).title() for _ in range(5000)]
    words[::50] = [f"{word}é" for word in words[::50]]
    plain = [word for word in words if word.isascii()]

    def phone() -> str:
        return f"+1-({chance.randrange(200, 999)}) {chance.randrange(1000):03}-{chance.randrange(10_000):04}"

    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(field.alias for field in Customer.model_fields.values())
        for number in range(rows):
            first, last, one, two, city, country = chance.choices(words, k=6)
            user, domain = chance.choices(plain, k=2)
            writer.writerow(
                [
                    f"{chance.getrandbits(36):09x}{number:06x}",
                    *(first, last, f"{one}, {two} and {last}" if number % 3 == 0 else f"{one} Ltd", city, country),
                    *(phone(), phone(), f"{user}{number}@{domain.lower()}.com"),
                    date(2020, 1, 1) + timedelta(days=chance.randrange(2000)),
                    f"https://www.{domain.lower()}.com/",
                ]
            )
