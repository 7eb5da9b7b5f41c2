"""The page that `allot simulate --html` writes, in Chromium."""

import json

import pytest

from testbed import REPOSITORY, volcano
from testbed.browser import chromium
from testbed.hami import RECORD, Card
from testbed.manifests import GPU, cards, gpu, node, pod, shared_node

from .running import allot, as_text

MARKUP = "</script><img src=x onerror=alert(1)><!--<script>"
NARROW = (360, 740)
EXAMPLE = REPOSITORY / "examples" / "cluster"


def in_queue(name, queue, limits, **options):
    return pod(name, limits, annotations={volcano.QUEUE_NAME: queue}, **options)


def on(name):
    return {"nodeSelector": {"kubernetes.io/hostname": name}}


CLUSTER = [
    shared_node("a", [Card("GPU-a-0", 16384), Card("GPU-a-1", 16384, healthy=False)]),
    shared_node("b", cards("b", 2, memory_mib=16384)),
    node("stock", {GPU: 2}),
    node("plain"),
    volcano.queue("lab"),
    volcano.queue("alpha", parent="lab", deserved={GPU: 1}),
    volcano.queue("beta", parent="lab"),
    in_queue("half", "beta", gpu(8192, cores=20), namespace="ml", **on("a")),
    in_queue("quarter", "beta", gpu(4096), namespace="class", **on("a")),
    in_queue("whole", "alpha", gpu(count=2), namespace="ml", **on("stock")),
    *volcano.gang("big", 3, gpu(count=2), queue="beta", namespace="ml"),
]


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def show(browser, tmp_path):
    """Every test ends with the same checks: no error, and nothing asked of any server."""
    file = tmp_path / "page.html"
    with browser.tab() as tab:

        def show_in_tab(*manifests, status=0):
            allot("simulate", "--html", file, "-", stdin=as_text(*manifests), status=status)
            tab.open(file.as_uri(), "#map > *")
            return tab

        yield show_in_tab
        assert tab.complaints() == []
        assert tab.requests() == [file.as_uri()]


def tile(name):
    return f"[data-node={json.dumps(name)}]"


def card(name, position):
    return f"{tile(name)} .card:nth-child({position + 1})"


def scrolls_sideways(tab):
    tab.evaluate("() => new Promise(requestAnimationFrame)")  # So that a new size has been seen.
    return tab.evaluate("() => document.documentElement.scrollWidth > innerWidth")


def test_the_overview_has_cards_tenants_queues_and_what_waits(show):
    page = show(*CLUSTER)

    assert page.texts("#summary div") == [
        "Cards 6 on 3 nodes",
        "Booked 46% 2.8 cards",
        "Memory booked 19% of 64 GiB",
        "Idle cards 2",
        "Waiting pods 3 including 1 gang",
        "Unhealthy cards 1",
    ]
    assert page.texts("#legend button") == ["ml 2.5", "class 0.25"]
    assert page.texts(".queue a") == ["lab", "alpha", "beta"]
    assert page.texts(".queue")[1] == "alpha 2 of 1 cards"
    assert page.text(".waiting .line") == "ml/big gang · 0 of 3 placed"
    simulated = json.loads(allot("simulate", "-o", "json", "-", stdin=as_text(*CLUSTER))[0])
    assert f"gang ml/big {page.text('.waiting .reason')}" == simulated["pods"][-3]["reason"]
    assert page.texts(".trouble li") == ["a card 1 unhealthy"]
    assert page.count(".node .unhealthy") == page.count(f"{card('a', 1)}.unhealthy") == 1

    ml, class_ = (
        page.style(f"[data-tenant={each}] .swatch", "backgroundColor") for each in ("ml", "class")
    )
    bands = page.style(card("a", 0), "backgroundImage")
    assert ml != class_
    assert f"{class_} calc(25% - 1px)" in bands
    assert f"{ml} 75%" in bands
    assert page.style(card("b", 0), "backgroundImage") == "none"


def test_a_click_leads_from_a_card_to_its_pod_and_on_to_the_queue(show):
    page = show(*CLUSTER)
    page.hover(card("a", 0))
    page.wait_for_text("#tip", "Memory 12 GiB of 16 GiB Compute 20%")
    assert page.texts("#tip li") == ["class/quarter 4 GiB", "ml/half 8 GiB · 20%"]

    page.click(card("a", 0))
    page.wait_for_text("#details .chosen", "GPU-a-0")
    page.click("#details .chosen [href*=half]")
    page.wait_for_text("#details", "Pod ml/half Close State Would be placed Node a Queue beta")
    assert "1 card · 8 GiB · 20% compute (main-0)" in page.text("#details")
    page.click("#details [href='#queue=beta']")
    page.wait_for_text("#details", "Queue beta Close Parent lab")

    page.evaluate("() => history.back()")
    page.wait_for_text("#details h2", "ml/half")


def test_the_map_stays_under_the_pointer_when_the_last_of_many_cards_is_opened(show):
    page = show(shared_node("a", cards("a", 16)))
    page.click(card("a", 15))
    page.wait_for_text("#details .chosen", "GPU-a-15")
    assert page.evaluate("() => document.getElementById('details').scrollTop") > 0
    assert page.evaluate("() => scrollY") == 0


def test_search_and_the_legend_narrow_the_map_and_the_lists(show):
    page = show(*CLUSTER)
    page.press("/")
    for text, nodes, pods in [
        ("QUART", ["a"], ["class/quarter"]),
        ("ml a100", ["a"], ["ml/half"]),
        ("idle", ["b"], []),
        ("plain", ["plain"], []),
        ("big-1", [], ["ml/big-1"]),
    ]:
        page.press("Escape", *text)
        assert (page.texts(".node"), page.texts(".found a")) == (nodes, pods)
        assert page.texts(".waiting a") == (["ml/big"] if text == "big-1" else [])

    page.press("Escape")
    page.click("[data-tenant=class]")
    assert (page.texts(".node"), page.texts(".found a")) == (["a"], ["class/quarter"])


def test_the_keyboard_reaches_everything(show):
    page = show(*CLUSTER)
    page.press("Tab", "Tab", "ArrowDown")
    assert page.texts("#legend button") == ["alpha 2", "beta 0.75"]

    page.press("Tab", "Tab", "Tab")
    for key, name in [("ArrowRight", "b"), ("ArrowDown", "stock"), ("ArrowUp", "a")]:
        page.press(key)
        assert page.text(":focus") == name
    page.press("Enter")
    page.wait_for_focus("#details")
    page.press("Tab", "Tab", "Tab", "Enter")
    page.wait_for_text("#details h2", "ml/half")
    page.press("Escape")
    page.wait_for_focus(tile("a"))

    page.press("Tab")  # The map is one stop.
    page.wait_for_focus("[href='#queue=lab']")
    page.press("/", *"big-2", "Enter", "Enter")
    page.wait_for_text("#details", "Pod ml/big-2")
    page.press("Escape")
    page.wait_for_focus(".found a")


def test_hostile_names_and_annotations_stay_text(show):
    name = f"{MARKUP}\"]'\\&card=1#%"
    page = show(
        shared_node(name, [Card("</code><img>", model=MARKUP)]),
        volcano.queue("__proto__"),
        in_queue(name, "__proto__", gpu(1000), namespace="constructor"),
        in_queue("lost", MARKUP, gpu(1000)),
        shared_node("n"),
        pod("forged", gpu(1000), annotations={RECORD: MARKUP}, nodeName="n"),
        pod("bad", {"cpu": MARKUP}),
        status=1,
    )
    for part in ("#map h3", ".queues", ".waiting", ".trouble", "#warnings"):
        assert MARKUP in page.text(part), part
    assert page.texts("#legend button") == ["constructor 0.063"]

    page.click(".node .card")
    page.wait_for_text("#details h2", name)
    page.click("#details .chosen a")
    page.wait_for_text("#details h2", f"constructor/{name}")
    page.press("Escape")
    page.wait_for_focus(".node")
    assert (page.count("img"), page.count("script")) == (0, 2)
    page.resize(*NARROW)
    assert not scrolls_sideways(page)


def test_the_policy_would_stop_markup_that_got_through(browser, tmp_path):
    file = tmp_path / "page.html"
    allot("simulate", "--html", file, EXAMPLE)
    planted = "<script>window.planted = true</script></body>"
    file.write_text(file.read_text().replace("</body>", planted))
    with browser.tab() as page:
        page.open(file.as_uri(), ".node")
        assert page.evaluate("() => window.planted") is None
        assert "Content Security Policy" in page.complaints()[0]
        with pytest.raises(RuntimeError, match="TrustedHTML"):
            page.evaluate("() => { document.body.innerHTML = '<b>'; }")


def test_it_follows_the_theme_and_fits_a_phone(show):
    page = show(*CLUSTER)
    for theme, is_dark in [("light", False), ("dark", True)]:
        page.prefer(theme)
        paper, ink = (
            int(page.style("body", part).removeprefix("rgb(").split(",")[0])
            for part in ("backgroundColor", "color")
        )
        assert (paper < 64, ink > 192) == (is_dark, is_dark)

    page.resize(*NARROW)
    assert not scrolls_sideways(page)
    page.click(card("a", 0))
    page.wait_for_text("#details", "ml/half")
    assert not page.texts(".node")
    assert not scrolls_sideways(page)


def test_a_thousand_nodes_fit_two_screens_and_long_lists_unfold(show):
    nodes = [node(f"n{index:03}", {GPU: 8}) for index in range(1000)]
    page = show(*nodes, *(pod(f"p{index}", gpu(), **on("n777")) for index in range(120)))
    assert page.count(".node .card") == 8000
    assert page.evaluate("() => document.documentElement.scrollHeight / innerHeight") < 2
    assert page.texts(".waiting .note") == ["and 111 more"]

    page.press("/", "p")
    assert (page.texts(".node"), page.count(".found a")) == (["n777"], 8)
    page.click(".found .more")
    assert (page.count(".found a"), page.text(".found .more")) == (108, "Show 12 more")


def test_victims_are_listed_and_a_cordoned_card_is_not_idle(show):
    page = show(
        node("open", {GPU: 1}),
        node("closed", {GPU: 1}, unschedulable=True),
        pod("low", gpu(), nodeName="open"),
        pod("high", gpu(), priority=10),
    )
    assert page.texts(".preempted li") == ["default/low it is preempted from open by default/high"]
    assert page.count(".node .closed") == page.count(f"{tile('closed')} .closed") == 1
    assert "Idle cards 0" in page.texts("#summary div")


def test_long_names_keep_the_part_that_differs(show):
    page = show(
        node("ip-10-0-0-7.eu-west-1.compute.internal", {GPU: 1}), node("10.0.0.8", {GPU: 1})
    )
    assert page.texts(".node") == ["10.0.0.8", "ip-10-0-0-7"]


def test_an_empty_cluster_says_so(show):
    page = show(node("plain"))
    assert (page.text("#map"), page.text(".waiting p")) == ("No node has cards.", "Nothing waits.")


def test_the_usual_output_stays_and_a_file_that_cannot_be_written_is_an_error(tmp_path):
    usual, _ = allot("simulate", EXAMPLE)
    assert allot("simulate", "--html", tmp_path / "page.html", EXAMPLE) == (usual, "")
    for path, why in [(tmp_path, "Is a directory"), ("/dev/full", "No space left on device")]:
        outcome = allot("simulate", "--html", path, EXAMPLE, status=1)
        assert outcome == (usual, f"error: cannot write {path}: {why}\n")


def test_a_manifest_is_not_overwritten_when_the_file_name_is_forgotten(tmp_path):
    manifest = tmp_path / "nodes.yaml"
    manifest.write_text(as_text(node("n")))
    assert "looks like an input" in allot("simulate", "--html", manifest, EXAMPLE, status=2)[1]
    assert manifest.read_text() == as_text(node("n"))
