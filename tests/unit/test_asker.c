/* For which container the kubelet is calling, in the cases that a real one seldom brings about. */
#include "base/document.h"
#include "node/asker.h"
#include "support/test.h"

#define GPU "nvidia.com/gpu"
#define PODS_MAX 2
#define CONTAINERS_MAX 2

/* Parts of a pod, with ' for ". Its containers are a and b, and its init container is i. */
#define ASKS(name, count) "{'name':'" name "','resources':{'limits':{'" GPU "':'" #count "'}}}"
#define ONE "'containers':[" ASKS("a", 1) "]"
#define TWO "'containers':[" ASKS("a", 1) "," ASKS("b", 1) "]"
#define UNEVEN "'containers':[" ASKS("a", 2) "," ASKS("b", 1) "]"
#define WITH_INIT "'initContainers':[" ASKS("i", 1) "]," ONE
#define WITH_SIDECAR                                                                               \
    "'initContainers':[{'name':'i','restartPolicy':'Always','resources':{'limits':{'" GPU          \
    "':'1'}}}],'containers':[{'name':'a'}],'restartPolicy':'Never'"
#define NO_CARD "'containers':[{'name':'a'}]"
#define POLICY(name) ",'restartPolicy':'" name "'"

#define NEW ""
#define RUNNING "'startTime':'2030-01-01T00:00:00Z'"
#define FAILED "'phase':'Failed'"
#define ENDED(list, name, code)                                                                    \
    RUNNING ",'" list "':[{'name':'" name "','state':{'terminated':{'exitCode':" #code "}}}]"
#define EXITED(name, code) ENDED("containerStatuses", name, code)

/* The kubelet lists each, as p and q. */
struct listed_pod {
    const char *spec, *status; /* With no spec it is no tenant. */
    const char *ids[CONTAINERS_MAX];
};

struct row {
    const char *what;
    struct listed_pod pods[PODS_MAX];
    const char *expected; /* As pod/container, or a part of the error. */
    bool is_relisted, follows_first;
    const char *checkpoint;
};

#define CHECKPOINT(uid)                                                                            \
    "{'PodDeviceEntries':[{'PodUID':'" uid "','ContainerName':'i','ResourceName':'" GPU "'}]}"

static const struct row rows[] = {
    {"the pod without devices", {{ONE, NEW, {"x"}}, {ONE, .status = NEW}}, .expected = "q/a"},
    {"its next container", {{TWO, NEW, {"x"}}}, .expected = "p/b"},
    {"a repeat", {{TWO, RUNNING, {"x", "chosen"}}, {ONE, .status = NEW}}, .expected = "p/b"},
    {"the second request of a call", {{TWO, .status = NEW}}, "p/b", .follows_first = true},
    {"no container is skipped", {{UNEVEN, .status = NEW}}, .expected = "no pod on this node"},
    {"two new pods",
     {{ONE, .status = NEW}, {ONE, .status = NEW}},
     "could be for",
     .is_relisted = true},
    {"one of which has failed", {{ONE, .status = FAILED}, {ONE, .status = NEW}}, .expected = "q/a"},

    {"an init container", {{WITH_INIT, .status = NEW}}, .expected = "p/i"},
    {"after it", {{WITH_INIT, .status = NEW}}, "p/a", .checkpoint = CHECKPOINT("uid-p")},
    {"after a namesake's", {{WITH_INIT, .status = NEW}}, "p/i", .checkpoint = CHECKPOINT("old")},

    {"a pod that the watch lacks", {{ONE, .status = NEW}, {.status = NEW}}, .expected = "not show"},
    {"beside a static pod", {{ONE, .status = NEW}, {.status = NEW}}, "p/a", .is_relisted = true},
    {"perhaps the static pod",
     {{ONE, .status = RUNNING}, {.status = NEW}},
     "not show",
     .is_relisted = true},
    {"perhaps a namesake",
     {{ONE, .status = RUNNING}, {NO_CARD, .status = RUNNING}},
     .expected = "not confirm"},
    {"no namesake",
     {{ONE, .status = RUNNING}, {NO_CARD, .status = RUNNING}},
     "p/a",
     .is_relisted = true},

    /* The checkpoint is lost, so running containers have no devices. */
    {"a new pod", {{ONE, .status = RUNNING}, {ONE, .status = NEW}}, .expected = "q/a"},
    {"a restart", {{ONE, .status = RUNNING}, {ONE, .status = EXITED("a", 0)}}, .expected = "q/a"},
    {"out of order", {{UNEVEN, .status = EXITED("b", 1)}}, .expected = "p/b"},
    {"of a sidecar",
     {{ONE, .status = RUNNING}, {WITH_SIDECAR, .status = ENDED("initContainerStatuses", "i", 0)}},
     .expected = "q/i"},
    {"of either container", {{TWO, .status = EXITED("b", 1)}}, .expected = "several containers"},
    {"or a new pod",
     {{ONE, .status = EXITED("a", 1)}, {ONE, .status = NEW}},
     .expected = "could be for"},
    {"never restarted",
     {{ONE POLICY("Never"), .status = EXITED("a", 1)}, {ONE, .status = NEW}},
     .expected = "q/a"},
    {"done",
     {{ONE POLICY("OnFailure"), .status = EXITED("a", 0)}, {ONE, .status = NEW}},
     .expected = "q/a"},
};

static const struct value *parse(struct document *document, char *text)
{
    struct err err;
    for (char *quote; (quote = strchr(text, '\''));)
        *quote = '"';
    const struct value *root = document_parse(document, text, strlen(text), &err);
    assert_non_null(root);
    return root;
}

#define KEEP(arena, message) arena_copy(arena, &(message), 1, sizeof(message))

static Kubelet__Container *list_container(const char *name, const char *id, struct arena *arena)
{
    Kubelet__Devices devices = KUBELET__DEVICES__INIT;
    devices.resource = GPU;
    devices.ids = arena_copy(arena, (const void *)&id, 1, sizeof id);
    devices.n_ids = id != NULL;
    Kubelet__Container container = KUBELET__CONTAINER__INIT;
    container.name = arena_strdup(arena, name);
    container.devices = arena_alloc(arena, 1, sizeof(Kubelet__Devices *));
    container.devices[container.n_devices++] = KEEP(arena, devices);
    return KEEP(arena, container);
}

static Kubelet__Pod *list_pod(const char *name, const struct listed_pod *pod, struct arena *arena)
{
    Kubelet__Pod listed = KUBELET__POD__INIT;
    listed.ns = "ns";
    listed.name = arena_strdup(arena, name);
    listed.containers = arena_alloc(arena, CONTAINERS_MAX, sizeof(Kubelet__Container *));
    listed.containers[listed.n_containers++] = list_container("a", pod->ids[0], arena);
    listed.containers[listed.n_containers++] = list_container("b", pod->ids[1], arena);
    return KEEP(arena, listed);
}

/* One that is no tenant was one until just now, as when a namesake has taken its place. */
static void show_pod(struct tenants *tenants, const char *name, const struct listed_pod *pod,
                     struct arena *arena)
{
    struct document document = {0};
    const struct value *root =
        parse(&document,
              arena_printf(arena,
                           "{'metadata':{'namespace':'ns','name':'%s','uid':'uid-%s'},'spec':{%s},"
                           "'status':{%s}}",
                           name, name, text_or(pod->spec, ONE), pod->status));
    tenants_put(tenants, root);
    if (!pod->spec)
        tenants_remove(tenants, root);
    document_free(&document);
}

static const char *verdict_of(const struct row *row, const struct tenants *tenants,
                              const struct roll *roll, struct arena *arena)
{
    Kubelet__Choice choice = KUBELET__CHOICE__INIT;
    choice.ids = (char *[]){"chosen"};
    choice.n_ids = 1;
    const struct ask *after = row->follows_first ? tenants_find(tenants, "ns", "p")->asks : NULL;
    const struct question question = {GPU, 1, &choice, after, row->is_relisted};
    struct asker asker;
    struct err err;
    if (asker_find(tenants, roll, &question, &asker, &err) != ASKER_FOUND)
        return arena_strdup(arena, err.text);
    return arena_printf(arena, "%s/%s", asker.tenant->name, asker.ask->container);
}

static void check_row(const struct row *row, const struct dialect *dialect)
{
    static const char *const names[PODS_MAX] = {"p", "q"};
    struct arena arena = {0};
    struct document checkpoint = {0};
    const struct store store = {.root = "/dev/null"};
    struct tenants tenants = {dialect, .store = &store};
    Kubelet__Pods pods = KUBELET__PODS__INIT;
    pods.pods = arena_alloc(&arena, PODS_MAX, sizeof(Kubelet__Pod *));
    for (size_t i = 0; i < PODS_MAX && row->pods[i].status; i++) {
        show_pod(&tenants, names[i], &row->pods[i], &arena);
        pods.pods[pods.n_pods++] = list_pod(names[i], &row->pods[i], &arena);
    }
    const struct roll roll = {
        .pods = &pods,
        .checkpoint = parse(&checkpoint, arena_strdup(&arena, text_or(row->checkpoint, "{}")))};
    const char *verdict = verdict_of(row, &tenants, &roll, &arena);
    if (strchr(row->expected, '/') ? !text_equal(verdict, row->expected)
                                   : !strstr(verdict, row->expected))
        fail_msg("%s: \"%s\" is not \"%s\"", row->what, verdict, row->expected);
    tenants_free(&tenants);
    document_free(&checkpoint);
    arena_free(&arena);
}

TEST(the_asker_is_found_or_the_doubt_is_named)
{
    struct dialect dialect;
    struct err err;
    dialect_init(&dialect);
    assert_true(dialect_finish(&dialect, &err));
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        check_row(&rows[i], &dialect);
    dialect_free(&dialect);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_asker_is_found_or_the_doubt_is_named),
    };
    return RUN_TESTS(tests, argc, argv);
}
