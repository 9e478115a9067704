"""The parameters of an overload's cases, as the command learns them."""

from __future__ import annotations

import re

from ...protocol import WireParam
from .canonical import FOR_BACKWARD
from .ids import argument_text
from .schema import CHOICES, DTYPES, Argument, Schema

# Whole numbers that are lengths of tensors, or must grow with them.
_SIZES = re.compile(
    r"(?!kernel_size)(.*_)?(sizes?|shape|features|weights|groups?|classes)|[NCmn]|HxW|end|steps"
)


def _param(argument: Argument) -> WireParam:
    choices, is_whole = CHOICES.get(argument.kind), argument.kind in ("int", "ints")
    is_size = is_whole and _SIZES.fullmatch(argument.name)
    is_axis = (argument.name, argument.kind) == ("dim", "int")
    return WireParam(
        argument.id_name,
        "choice" if choices and argument.kind != "dtype" else argument.kind,
        argument_text(argument, argument.default) if argument.has_default else None,
        list(choices) if choices else None,
        optional=argument.name == "dtype" and not argument.has_default,  # `dtype` may set it
        keyword=not argument.is_tensor,
        of_schema=True,
        nullable=argument.nullable,
        length=argument.length,
        role="size" if is_size else "axis" if is_axis else None,
    )


def params_of(schema: Schema) -> list[WireParam]:
    return [
        WireParam("dtype", "dtype", choices=list(DTYPES), optional=True, of_schema=True),
        *(_param(each) for each in schema.arguments if each.is_in_id),
        *(
            [WireParam(FOR_BACKWARD, "bool", "false", of_schema=True)]
            if schema.saved_results
            else []
        ),
    ]


def plugin_signature(schema: Schema) -> str:
    names = [each.name for each in schema.arguments if not each.keyword_only]
    keywords = [each.name for each in schema.arguments if each.keyword_only]
    listed = ", ".join([*names, "*", *keywords] if keywords else names)
    return f"{schema.name.replace('.', '_')}({listed})"
