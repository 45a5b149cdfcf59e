"""Makes a failing program smaller, for as long as it fails."""

import ast
import copy
import time


def shrink(source, still_fails, seconds=60):
    """Each round goes on from the place of the last success, and they end when none has one."""
    end = time.monotonic() + seconds
    tree, position, is_settled = ast.parse(source), 0, True
    while time.monotonic() < end:
        edits = list(_edits(tree))
        if position >= len(edits):
            if is_settled:
                break
            position, is_settled = 0, True
            continue
        candidate = _edited(tree, *edits[position])
        if _is_python(text := ast.unparse(candidate)) and still_fails(text):
            tree, is_settled = candidate, False
        else:
            position += 1
    return f"{ast.unparse(tree)}\n"


def _is_python(text):
    try:
        compile(text, "<candidate>", "exec")
    except SyntaxError:
        return False
    return True


def _edited(tree, *replacements):
    """A copy in which each old node is a new one, or a list of them."""
    new_for = {id(old): new for old, new in replacements}

    def copied(value):
        if id(value) in new_for:
            return copy.deepcopy(new_for[id(value)])
        if isinstance(value, list):
            groups = (item if isinstance(item, list) else [item] for item in map(copied, value))
            return [item for group in groups for item in group]
        if isinstance(value, ast.AST):
            fields = {name: copied(field) for name, field in ast.iter_fields(value)}
            return ast.fix_missing_locations(type(value)(**fields))
        return value

    return copied(tree)


def _edits(tree):
    *_, function, inputs, calls = tree.body
    yield from _call_edits(calls.value)
    yield from ([pair] for pair in _statement_edits(function))
    yield from ([pair] for pair in _expression_edits(function))
    yield from _input_edits(function, inputs)


def _call_edits(calls):
    for call in calls.elts if len(calls.elts) > 1 else ():
        yield [(call, [])]
    for call in calls.elts[-1:]:
        *sizes, style = call.elts
        if style.value:
            yield [(style, ast.Constant(0))]
        for size in sizes:
            smaller = sorted({1, 2, 3, size.value // 2} - {0})
            yield from ([(size, ast.Constant(new))] for new in smaller if new < size.value)


def _statement_edits(function):
    statements = [node for node in ast.walk(function) if isinstance(node, ast.stmt)][1:]
    for statement in reversed(statements):
        yield statement, []
    for statement in statements:
        if isinstance(statement, ast.If | ast.For | ast.While):
            yield from ((statement, body) for body in (statement.body, statement.orelse) if body)
        elif isinstance(statement, ast.Assign | ast.AugAssign):
            yield statement, ast.Return(statement.value)


def _expression_edits(function):
    parameters = [ast.Name(each.arg, ast.Load()) for each in function.args.args]
    for node in ast.walk(function):
        if isinstance(node, ast.Tuple) and len(node.elts) > 2:
            yield from ((item, []) for item in node.elts)
        is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        if is_read and isinstance(node, _COMPOSITES):
            simpler = (*_operands(node), ast.Constant(1), *parameters[:2])
            yield from ((node, other) for other in simpler)


_COMPOSITES = (
    *(ast.BinOp, ast.BoolOp, ast.Call, ast.Compare, ast.IfExp, ast.Subscript, ast.Tuple),
    ast.UnaryOp,
)


def _operands(node):
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Attribute | ast.List):
            yield from _operands(child)
        elif isinstance(child, ast.expr) and getattr(child, "id", "") not in ("np", "math"):
            yield child


def _input_edits(function, inputs):
    *assignments, returned = inputs.body
    used = {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}
    used |= {
        node.id for each in assignments for node in ast.walk(each.value) if hasattr(node, "id")
    }
    for group in zip(function.args.args, assignments, returned.value.elts, strict=True):
        if group[0].arg not in used and len(assignments) > 1:
            yield [(node, []) for node in group]
