"""--set: replaces globals of a file as it runs, so that those derived from them follow."""

from __future__ import annotations

import ast
import difflib
from collections.abc import Collection, Iterator
from typing import Any

Overrides = dict[str, Any]

_WORDS = {"true": True, "false": False, "none": None}
_LONGEST_VALUE = 1000  # characters


def is_literal(value: Any) -> bool:
    if isinstance(value, (tuple, list)):
        return all(isinstance(each, (int, float)) for each in value)
    return value is None or isinstance(value, (int, float, str))


def _assigned_by(statement: ast.stmt) -> Iterator[str]:
    is_assignment = isinstance(statement, (ast.Assign, ast.AugAssign, ast.AnnAssign))
    for node in ast.walk(statement) if is_assignment else ():
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id


def _blocks(node: ast.AST) -> Iterator[list[ast.stmt]]:
    """The lists of statements that run in the file's own scope."""
    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.expr)):
        return
    for _, field in ast.iter_fields(node):
        if isinstance(field, list) and field and isinstance(field[0], ast.stmt):
            yield field
    for child in ast.iter_child_nodes(node):
        yield from _blocks(child)


def assigned_names(tree: ast.Module) -> list[str]:
    statements = (statement for block in _blocks(tree) for statement in block)
    return list(dict.fromkeys(name for each in statements for name in _assigned_by(each)))


def _read_by(node: ast.AST) -> set[str]:
    names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
    return {each.id for each in names if isinstance(each.ctx, ast.Load)}


def _is_script_part(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and "__name__" in _read_by(statement.test)


def needed_names(tree: ast.Module, ignored: Collection[str]) -> set[str]:
    """The globals that the file's code depends on, apart from the `ignored` functions."""
    statements = [
        each
        for each in tree.body
        if getattr(each, "name", None) not in ignored and not _is_script_part(each)
    ]
    needed = {name for each in statements if not any(_assigned_by(each)) for name in _read_by(each)}
    for each in reversed(statements):
        if needed & set(_assigned_by(each)):
            needed |= _read_by(each)
    return needed & set(assigned_names(tree))


def apply(tree: ast.Module, overrides: Overrides) -> None:
    """Follows each assignment to one of the names by an assignment of its new value."""
    for block in list(_blocks(tree)):
        for place in reversed(range(len(block))):
            for name in overrides.keys() & set(_assigned_by(block[place])):
                value = overrides[name]
                literal: ast.expr = (
                    ast.List([ast.Constant(each) for each in value], ast.Load())
                    if isinstance(value, list)
                    else ast.Constant(value)
                )
                again = ast.Assign([ast.Name(name, ast.Store())], literal)
                block.insert(place + 1, ast.copy_location(again, block[place]))
    ast.fix_missing_locations(tree)


def _literal(text: str) -> Any:
    """Ellipsis if the text is none."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if text.replace("x", "").isdecimal() and all(text.split("x")) and not text.startswith("0x"):
        lengths = tuple(map(int, text.split("x")))
        return lengths if len(lengths) > 1 else lengths[0]
    try:
        return ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return ...


def value_of(name: str, text: str, usual: Any) -> Any:
    """The value that a text stands for, of the same kind as the global's `usual` one."""
    if len(text) > _LONGEST_VALUE:
        raise ValueError(f"the value of {name} is longer than {_LONGEST_VALUE} characters")
    value = _literal(text.strip())
    if usual is None and value is ... and text.strip().isidentifier():
        return text.strip()
    if isinstance(usual, str):
        return value if isinstance(value, str) else text.strip()
    if isinstance(usual, (tuple, list)) and isinstance(value, (int, float)):
        value = (value,)
    if isinstance(value, (tuple, list)):
        value = list(value) if isinstance(usual, list) else tuple(value)
    elif isinstance(usual, float) and type(value) is int:
        value = float(value)
    elif type(usual) is int and isinstance(value, float) and value.is_integer():
        value = int(value)
    if not is_literal(value) or isinstance(value, str):
        raise ValueError(
            f"{name} is set to '{text[:80]}', but must be a literal such as {usual!r}, and not code"
        )
    return value


def text_of(value: Any) -> str:
    """As in a case id, from which `value_of` reads it back."""
    if isinstance(value, (tuple, list)):
        return ",".join(map(text_of, value)) + "," * (len(value) == 1) or "()"
    if isinstance(value, str):
        return value
    return str(value).lower().replace("e+", "e").replace("inf", "1e999")


def unknown(name: str, known: Collection[str]) -> str:
    """The message for a name that no file assigns a literal to."""
    lowered = {each.lower(): each for each in known}
    nearest = difflib.get_close_matches(name.lower(), lowered, 1, 0)
    if not nearest:
        return f"there is no global '{name}', nor any other that holds a number, tuple or string"
    listed = ", ".join(list(known)[:20]) + (", ..." if len(known) > 20 else "")
    return f"unknown global '{name}'; did you mean '{lowered[nearest[0]]}'? (valid: {listed})"
