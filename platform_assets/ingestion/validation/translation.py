"""Runs a validator that only tidies text, such as `value.strip().lower()`, on a whole column at once.

Its bytecode is followed with a polars expression in place of the value. Any instruction or call that is not listed
here leaves the validator to Python, so one that is translated can neither fail nor have a side effect. The expression
is exact for printable ASCII text that is not empty, and is used for no other.
"""

import builtins
import dis
import re
from collections.abc import Callable
from dataclasses import dataclass
from types import FunctionType, MethodType

import polars as pl

from platform_assets.ingestion.validation.fast_path import TEXT

_PRINTABLE = [chr(code) for code in range(ord(" "), ord("~") + 1)]
# A pattern that matches one character of a set, or a run of them.
_CHARACTER_SET = re.compile(r"(\[\^?(\\.|[^\\\[\]])+\]|\\[dDsSwW])\+?")
_WITH_NO_EFFECT = {"RESUME", "NOP", "PRECALL", "PUSH_NULL", "COPY_FREE_VARS", "TO_BOOL", "NOT_TAKEN"}
_JUMP = re.compile(r"POP_JUMP_(?:FORWARD_)?IF_(TRUE|FALSE|NONE|NOT_NONE)")


class _Untranslatable(Exception):
    pass


@dataclass(frozen=True, eq=False)
class _Text:
    expression: pl.Expr


@dataclass(frozen=True)
class _Method:
    owner: object
    name: str


_GIVEN = _Text(TEXT)


def is_covered(text: pl.Series) -> pl.Series:
    """Whether a translation is exact for each cell. It is null for a null."""
    return ~text.str.contains("[^ -~]") & (text.str.len_bytes() > 0)


def translate(validator: Callable[..., object]) -> pl.Expr | None:
    """Returns what the validator makes of `TEXT`, or None if it must be called."""
    function, arguments = validator, list[object]([_GIVEN])
    if isinstance(validator, MethodType):
        function, arguments = validator.__func__, [validator.__self__, _GIVEN]
    try:
        result = _follow(function, arguments) if isinstance(function, FunctionType) else _call(function, arguments)
    except _Untranslatable:
        return None
    return result.expression if isinstance(result, _Text) else None


def _follow(function: FunctionType, arguments: list[object]) -> object:
    code = function.__code__
    if code.co_argcount != len(arguments) or code.co_kwonlyargcount:
        raise _Untranslatable
    local = dict(zip(code.co_varnames, arguments, strict=False))
    outer = vars(builtins) | function.__globals__
    stack: list[object] = []
    resume_at = 0
    for step in dis.get_instructions(code):
        name, given = step.opname, step.argval
        if step.offset < resume_at or name in _WITH_NO_EFFECT:
            continue
        if name == "LOAD_CONST":
            stack.append(given)
        elif name in ("LOAD_FAST", "LOAD_FAST_BORROW") and given in local:
            stack.append(local[given])
        elif name == "STORE_FAST":
            local[given] = stack.pop()
        elif name == "LOAD_GLOBAL" and given in outer:
            stack.append(outer[given])
        elif name in ("LOAD_ATTR", "LOAD_METHOD"):
            stack.append(_attribute(stack.pop(), given))
        elif name == "CALL":
            stack[-given - 1 :] = [_call(stack[-given - 1], stack[len(stack) - given :])]
        elif jump := _JUMP.fullmatch(name):
            if _is_true_of(stack.pop(), jump[1]):
                resume_at = given
        elif name == "JUMP_FORWARD":
            resume_at = given
        elif name == "RETURN_VALUE":
            return stack.pop()
        else:
            break
    raise _Untranslatable


def _attribute(owner: object, name: str) -> object:
    if owner is re and name == "sub":
        return re.sub
    if (isinstance(owner, re.Pattern) and name == "sub") or (isinstance(owner, _Text) and hasattr(str, name)):
        return _Method(owner, name)
    raise _Untranslatable


def _is_true_of(value: object, test: str) -> bool:
    """Only the given text is known not to be empty."""
    if value is _GIVEN or value is True:
        return test in ("TRUE", "NOT_NONE")
    raise _Untranslatable


def _call(function: object, arguments: list[object]) -> object:
    match function, arguments:
        case builtins.isinstance, [_Text(), builtins.str]:
            return True
        case builtins.str, [_Text() as text]:
            return text
        case str.strip | str.lower | str.upper, [_Text() as text]:
            return _Text(_string_method(text.expression, function.__name__, []))
        case _Method(_Text() as text, name), _ if all(map(_is_printable, arguments)):
            return _Text(_string_method(text.expression, name, list(map(str, arguments))))
        case _Method(re.Pattern() as pattern, "sub"), [str(new), _Text() as text]:
            return _Text(_substitute(text.expression, pattern, new))
        case re.sub, [str(source), str(new), _Text() as text] if _CHARACTER_SET.fullmatch(source):
            try:
                return _Text(_substitute(text.expression, re.compile(source), new))
            except re.error:
                raise _Untranslatable from None
    raise _Untranslatable


def _is_printable(value: object) -> bool:
    return type(value) is str and value.isascii() and value.isprintable()


def _string_method(text: pl.Expr, name: str, arguments: list[str]) -> pl.Expr:
    strips = {"strip": text.str.strip_chars, "lstrip": text.str.strip_chars_start, "rstrip": text.str.strip_chars_end}
    match name, arguments:
        case "lower" | "casefold", []:
            return text.str.to_lowercase()
        case "upper", []:
            return text.str.to_uppercase()
        case _, [] | [_] if name in strips and all(arguments):
            return strips[name](*arguments)
        case "removeprefix", [prefix]:
            return text.str.strip_prefix(prefix)
        case "removesuffix", [suffix]:
            return text.str.strip_suffix(suffix)
        case "replace", [old, new] if old:
            return text.str.replace_many([old], [new])
    raise _Untranslatable


def _substitute(text: pl.Expr, pattern: re.Pattern[str], new: str) -> pl.Expr:
    """Python says which characters are in the set, so the two regex engines need not agree on any syntax."""
    source = pattern.pattern
    if type(source) is not str or not _CHARACTER_SET.fullmatch(source) or not _is_printable(new) or {*new} & {*"\\$"}:
        raise _Untranslatable
    members = "".join(f"\\x{ord(each):02x}" for each in _PRINTABLE if pattern.fullmatch(each))
    if not members:
        return text
    return text.str.replace_all(f"[{members}]{'+' if source.endswith('+') or not new else ''}", new)
