"""Runs a GraphQL query on nested dicts. A field that takes arguments is a function."""

from graphql import parse, value_from_ast_untyped
from graphql.language import FragmentDefinitionNode, FragmentSpreadNode


class NotFound(Exception):
    pass


def run(query, variables, root):
    parts = parse(query).definitions
    fragments = {x.name.value: x for x in parts if isinstance(x, FragmentDefinitionNode)}
    errors = []

    def select(node, value):
        if value is None or node.selection_set is None:
            return value
        if isinstance(value, list):
            return [select(node, each) for each in value]
        found = {}
        for field in node.selection_set.selections:
            if isinstance(field, FragmentSpreadNode):
                found |= select(fragments[field.name.value], value)
            else:
                found[(field.alias or field.name).value] = select(field, resolve(field, value))
        return found

    def resolve(field, parent):
        value, given = parent[field.name.value], field.arguments or ()
        arguments = {x.name.value: value_from_ast_untyped(x.value, variables) for x in given}
        try:
            return value(**arguments) if callable(value) or arguments else value
        except NotFound as error:
            errors.append({"type": "NOT_FOUND", "message": str(error)})
            return None

    return {"data": select(parts[0], root)} | ({"errors": errors} if errors else {})
