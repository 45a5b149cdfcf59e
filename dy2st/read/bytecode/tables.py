"""What the arguments of operations stand for, and the operations that are simply a call."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from dy2st.read import intrinsics
from dy2st.read.bytecode.decode import VERSION

BINARY_OPERATORS: tuple[Callable[..., Any], ...] = (
    *(operator.add, operator.and_, operator.floordiv, operator.lshift, operator.matmul),
    *(operator.mul, operator.mod, operator.or_, operator.pow, operator.rshift),
    *(operator.sub, operator.truediv, operator.xor),
    *(operator.iadd, operator.iand, operator.ifloordiv, operator.ilshift, operator.imatmul),
    *(operator.imul, operator.imod, operator.ior, operator.ipow, operator.irshift),
    *(operator.isub, operator.itruediv, operator.ixor),
    operator.getitem,
)
COMPARISONS = (operator.lt, operator.le, operator.eq, operator.ne, operator.gt, operator.ge)
COMPARISON_SHIFT = {(3, 11): 0, (3, 12): 4}.get(VERSION, 5)
CONVERSIONS = (None, str, repr, ascii)
COMMON_CONSTANTS = (
    *(AssertionError, NotImplementedError, tuple, all, any, list, set),
    *(None, "", True, False, -1),
)
FUNCTION_ATTRIBUTES = {
    1: "__defaults__",
    2: "__kwdefaults__",
    4: "__annotations__",
    16: "__annotate__",
}

# Operations that replace this many slots by a function of them. None: as many as the argument says.
REDUCTIONS: dict[str, tuple[Callable[..., Any], int | None]] = {
    "BINARY_SUBSCR": (operator.getitem, 2),
    "BUILD_LIST": (intrinsics.build_list, None),
    "BUILD_SET": (intrinsics.build_set, None),
    "BUILD_SLICE": (slice, None),
    "BUILD_STRING": (intrinsics.build_string, None),
    "FORMAT_SIMPLE": (format, 1),
    "FORMAT_WITH_SPEC": (format, 2),
    "LIST_TO_TUPLE": (tuple, 1),
    "UNARY_INVERT": (operator.invert, 1),
    "UNARY_NEGATIVE": (operator.neg, 1),
    "UNARY_NOT": (operator.not_, 1),
    "UNARY_POSITIVE": (operator.pos, 1),
}
# Operations that push a function of the top slot, which stays.
INSPECTIONS: dict[str, Callable[[Any], Any]] = {
    "GET_LEN": len,
    "MATCH_MAPPING": intrinsics.is_mapping,
    "MATCH_SEQUENCE": intrinsics.is_sequence,
}
# Operations that pop this many slots into the container that lies as deep as the argument says.
ADDITIONS: dict[str, tuple[Callable[..., Any], int]] = {
    "DICT_MERGE": (intrinsics.merge_keywords, 1),
    "DICT_UPDATE": (intrinsics.merge_mapping, 1),
    "LIST_APPEND": (list.append, 1),
    "LIST_EXTEND": (list.extend, 1),
    "MAP_ADD": (operator.setitem, 2),
    "SET_ADD": (set.add, 1),
    "SET_UPDATE": (set.update, 1),
}
REFUSALS = {
    "BUILD_INTERPOLATION": "it has a template string",
    "BUILD_TEMPLATE": "it has a template string",
    "CALL_INTRINSIC_1": "it declares a type parameter or a type alias",
    "CHECK_EG_MATCH": "it has an except* clause",
    "GET_AITER": "it has an asynchronous comprehension",
    "LOAD_BUILD_CLASS": "it defines a class",
}
