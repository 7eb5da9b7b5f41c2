"""What the default policy does with manifests, term by term."""

from testbed.manifests import GPU, gpu, node, pod

from .running import nodes_of, simulate


def machine(name, cards, cpu=64, **fields):
    return node(name, {GPU: cards, "cpu": cpu}, **fields)


def wanting(name, cpu, cards=1, **fields):
    return pod(name, {**(gpu(count=cards) if cards else {}), "cpu": cpu}, **fields)


def test_a_pod_that_needs_much_cpu_goes_where_that_strands_no_card():
    nodes = machine("a", 4, cpu=32), machine("b", 4, cpu=64)
    tenants = [wanting(f"on-{name}", 8, nodeName=name) for name in "ab"]
    assert nodes_of(simulate(*nodes, *tenants, wanting("p", 20)))["p"] == "b"


def test_a_pod_without_cards_goes_where_the_cards_are_taken():
    nodes = machine("a", 2, cpu=32), machine("b", 2, cpu=32)
    tenants = wanting("both", 12, cards=2, nodeName="b"), wanting("one", 10, nodeName="a")
    assert nodes_of(simulate(*nodes, *tenants, wanting("p", 20, cards=0)))["p"] == "b"


def test_the_largest_nodes_are_opened_last():
    nodes = machine("a-large", 8), machine("b-small", 2), machine("c-small", 2)
    placed = nodes_of(simulate(*nodes, *(wanting(f"p{index}", 1) for index in range(4))))
    assert sorted(placed.values()) == ["b-small"] * 2 + ["c-small"] * 2


def test_a_model_that_others_insist_on_is_left_to_them():
    nodes = machine("a", 4, cpu=32, labels={"model": "rare"}), machine("b", 4)
    picky = wanting("picky", 1, nodeSelector={"model": "rare"})
    assert nodes_of(simulate(*nodes, picky, wanting("p", 1))) == {"picky": "a", "p": "b"}
