"""What both servers offer."""

from typing import Annotated

from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

READS = ToolAnnotations(read_only_hint=True)
WRITES = ToolAnnotations(read_only_hint=False, destructive_hint=False)

Item = Annotated[str, Field(description="The item's name")]

stock = {"apple": 3}


class Count(BaseModel):
    item: str
    count: int


def greet(name: Annotated[str, Field(description="The customer's name")]) -> str:
    """Greets a customer"""
    return f"Hello, {name}!"


def count(item: Item = "apple") -> Count:
    """Counts an item in stock"""
    return Count(item=item, count=stock.get(item, 0))


def restock(
    item: Item, count: Annotated[int, Field(gt=0, description="How many to add")]
) -> str:
    """Adds to the stock"""
    stock[item] = stock.get(item, 0) + count
    return "restocked"


def hours() -> str:
    """The opening hours"""
    return "9 to 5"


def advertise() -> str:
    """Asks for an advertisement"""
    return "Advertise our apples."
