"""Refuses what a route would otherwise drop in silence: unknown and repeated fields."""

from typing import Any, get_origin

from fastapi import Request
from pydantic import BaseModel

from covertlink.shared.errors import InputError


async def check_fields(request: Request) -> None:
    dependant = request.scope["route"].dependant
    query, form = _repeatable(dependant.query_params), _repeatable(dependant.body_params)
    for name in request.query_params.keys() - query.keys():
        mend = "send it in the body" if name in form else "check its spelling"
        raise InputError(f"{name}: This route has no such query parameter: {mend}.")
    for given, known in ((request.query_params, query), (form and await request.form(), form)):
        for name in given:
            if not known.get(name, True) and len(given.getlist(name)) > 1:  # type: ignore[union-attr]
                raise InputError(f"{name}: It takes one value: give it once.")


def _repeatable(parameters: list[Any]) -> dict[str, bool]:
    """For each field, whether it takes a list. A model stands for its own fields."""
    fields: dict[str, Any] = {}
    for parameter in parameters:
        kind = parameter.field_info.annotation
        is_model = isinstance(kind, type) and issubclass(kind, BaseModel)
        fields |= kind.model_fields if is_model else {parameter.name: parameter.field_info}
    return {name: get_origin(field.annotation) is list for name, field in fields.items()}
