"""The ways in which editors, PowerShell and people save the same YAML."""

import json

import yaml


def quote_numbers(node):
    if isinstance(node, yaml.ScalarNode):
        if node.tag.endswith((":int", ":float")):
            node.tag, node.style = yaml.resolver.Resolver.DEFAULT_SCALAR_TAG, '"'
        return
    for child in children_of(node):
        quote_numbers(child)


def merge_members(node):
    """Each mapping gets its members by merging an anchor, which it names twice."""
    for child in children_of(node):
        merge_members(child)
    if isinstance(node, yaml.MappingNode):
        members = yaml.MappingNode(node.tag, node.value)
        sources = yaml.SequenceNode(yaml.resolver.Resolver.DEFAULT_SEQUENCE_TAG, [members, members])
        node.value = [(yaml.ScalarNode("tag:yaml.org,2002:merge", "<<"), sources)]


def children_of(node):
    if isinstance(node, yaml.MappingNode):
        return [value for _, value in node.value]
    return list(node.value) if isinstance(node, yaml.SequenceNode) else []


def rewritten(text, change):
    unshared = json.loads(json.dumps(list(yaml.safe_load_all(text))))
    documents = list(yaml.compose_all(yaml.safe_dump_all(unshared, sort_keys=False)))
    for each in documents:
        change(each)
    return yaml.serialize_all(documents).encode()


SAVINGS = {
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "quoted-numbers": lambda text: rewritten(text, quote_numbers),
    "merge-keys": lambda text: rewritten(text, merge_members),
}
