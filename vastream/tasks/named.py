"""What the registers of named things share: checking a new one, and finding one by its name."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from vastream.core.errors import InputError
from vastream.core.wording import suggestion
from vastream.sources.files.block import printable
from vastream.stores.catalog import checked_name
from vastream.stores.register import Register

M = TypeVar("M", bound=BaseModel)


def checked(model: type[M], fields: Mapping[str, object]) -> M:
    """From a form or from flags, where an empty value is none. A refusal never repeats a value."""
    given = {key: each.strip() if isinstance(each, str) else each for key, each in fields.items()}
    try:
        return model.model_validate({key: each for key, each in given.items() if each not in (None, "")})
    except ValidationError as error:
        first = error.errors()[0]
        cure = first["msg"].removeprefix("Value error, ").replace("Field required", "it is missing")
        where = "".join(f"{str(each).replace('_', ' ')}: " for each in first["loc"][:1])
        raise InputError(f"{where}{cure.replace('Input should', 'it should')}.") from None


def find(register: Register[M], noun: str, name: str) -> M:
    if found := register.get(name):
        return found
    known = [vars(each)["name"] for each in register.all()]
    raise InputError(f'there is no {noun} "{printable(name, 80)}". {suggestion(name, known, noun)}')


def make_room(register: Register[Any], noun: str, name: str, most: int) -> None:
    """Refuses a new one that has a bad name, or a taken one, or is one too many."""
    if not name:
        raise InputError(f"give the {noun} a name.")
    if register.get(checked_name(printable(name, 80), noun)):
        raise InputError(f'there is a {noun} "{name}" already. Remove it, or give another name.')
    if register.count() >= most:
        raise InputError(f"there are {most} {noun}s, which is the limit. Remove one.")
