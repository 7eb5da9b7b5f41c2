#include "sim/rehearsal.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/document.h"
#include "base/json_path.h"
#include "base/number.h"
#include "dialect/kinds.h"
#include "sched/holds.h"
#include "sched/repairs.h"
#include "sim/manifest.h"

#define NOW_MS 0 /* Nothing here takes time. */
#define USUAL_SCHEDULER "default-scheduler"

void rehearsal_add_paper(struct rehearsal *rehearsal, const char *file, json_t *manifest)
{
    VEC_PUSH(&rehearsal->papers, (struct paper){arena_strdup(rehearsal->arena, file), manifest});
}

void rehearsal_add_document(struct rehearsal *rehearsal, const char *file, const char *ns,
                            json_t *document)
{
    const char *kind = text_or(json_text_at(document, "kind"), "");
    json_t *items = text_ends_with(kind, "List") ? json_at(document, "items") : document;
    if (!json_is_array(items)) {
        if (json_is_object(json_at(document, "metadata")))
            json_default_text(json_at(document, "metadata"), "namespace", ns);
        rehearsal_add_paper(rehearsal, file, document);
        return;
    }
    /* The items of a PodList, unlike those of a List, do not say their kind. */
    int length = *kind ? (int)(strlen(kind) - strlen("List")) : 0;
    const char *item_kind = arena_printf(rehearsal->arena, "%.*s", length, kind);
    for (size_t i = 0; i < json_array_size(items); i++) {
        json_t *item = json_incref(json_array_get(items, i));
        if (json_is_object(item))
            json_default_text(item, "kind", text_or(item_kind, NULL));
        rehearsal_add_document(rehearsal, file, ns, item);
    }
    json_decref(document);
}

void rehearsal_free(struct rehearsal *rehearsal)
{
    for (size_t i = 0; i < rehearsal->papers.count; i++)
        json_decref(rehearsal->papers.items[i].manifest);
    VEC_FREE(&rehearsal->papers);
    VEC_FREE(&rehearsal->parts);
    VEC_FREE(&rehearsal->victims);
    map_free(&rehearsal->parts_by_name);
}

static const struct value *as_value(const json_t *tree, struct document *document)
{
    struct err err;
    char *text = json_dumps(tree, JSON_COMPACT | JSON_ENCODE_ANY);
    CHECK(text);
    const struct value *root = document_parse(document, text, strlen(text), &err);
    CHECK(root);
    free(text);
    return root;
}

static void read_papers(const struct rehearsal *rehearsal, struct input *input)
{
    struct document document = {0};
    MAP_FOR_EACH (entry, &rehearsal->sched->ledger.objects[KIND_PRIORITY_CLASS]) {
        const struct priority_class *class = entry->value;
        const struct priority_class figures = {.value = class->value, class->may_preempt};
        input_add_priority(input, class->object.name, figures);
        if (class->is_default)
            input_add_priority(input, "", figures);
    }
    for (size_t i = 0; i < rehearsal->papers.count; i++) {
        const struct paper *paper = &rehearsal->papers.items[i];
        manifest_read(input, paper->file, as_value(paper->manifest, &document));
    }
    input_resolve(input);
    document_free(&document);
}

static void give_default_class(const struct ledger *ledger, struct claim *claim)
{
    MAP_FOR_EACH (entry, &ledger->objects[KIND_STORAGE_CLASS]) {
        const struct storage_class *class = entry->value;
        const char *chosen = claim->terms.class_name;
        if (class->is_default && (text_empty(chosen) || strcmp(class->object.name, chosen) < 0))
            claim->terms.class_name = arena_strdup(&claim->object.arena, class->object.name);
    }
}

/* A claim that exists may be bound, which its manifest does not say. */
static void put_objects(struct rehearsal *rehearsal, struct input *input, bool replaces)
{
    struct ledger *ledger = &rehearsal->sched->ledger;
    for (size_t i = 0; i < input->objects.count; i++) {
        struct object *object = input->objects.items[i];
        bool is_claim = object->kind == KIND_CLAIM;
        if (ledger_get(ledger, object->kind, object->key) && (is_claim || !replaces)) {
            object_free(object);
            continue;
        }
        if (is_claim && ((struct claim *)object)->wants_default_class)
            give_default_class(ledger, (struct claim *)object);
        sched_put(rehearsal->sched, object, NOW_MS);
    }
    input->objects.count = 0;
}

static struct part *find_part(const struct rehearsal *rehearsal, const struct object *pod)
{
    char *name = text_printf("%s/%s", pod->ns, pod->name);
    struct part *part = map_get(&rehearsal->parts_by_name, name);
    free(name);
    return part;
}

static void find_namesakes(const struct rehearsal *rehearsal, const struct map *pods)
{
    MAP_FOR_EACH (entry, pods) {
        struct part *part = find_part(rehearsal, entry->value);
        if (part)
            part->key = arena_strdup(rehearsal->arena, entry->key);
    }
}

static void cast_parts(struct rehearsal *rehearsal, const struct input *input)
{
    for (size_t i = 0; i < input->pods.count; i++) {
        const struct object *pod = (const struct object *)input->pods.items[i].pod;
        if (!pod || find_part(rehearsal, pod))
            continue;
        struct part *part = arena_alloc(rehearsal->arena, 1, sizeof *part);
        part->name = arena_printf(rehearsal->arena, "%s/%s", pod->ns, pod->name);
        VEC_PUSH(&rehearsal->parts, part);
        map_put(&rehearsal->parts_by_name, part->name, part);
    }
    if (!rehearsal->is_unsubmitted)
        find_namesakes(rehearsal, &rehearsal->sched->ledger.finished);
    find_namesakes(rehearsal, &rehearsal->sched->ledger.objects[KIND_POD]);
}

struct pod *rehearsal_pod(const struct rehearsal *rehearsal, const struct part *part)
{
    return part ? ledger_pod(&rehearsal->sched->ledger, part->key) : NULL;
}

static bool takes_part(const struct rehearsal *rehearsal, const struct part *part, bool replaces)
{
    if (!part || !part->key)
        return part && rehearsal->makes_pods;
    const struct pod *present = rehearsal_pod(rehearsal, part);
    return replaces && present && !present->node_name;
}

static void put_pods(struct rehearsal *rehearsal, struct input *input, bool replaces)
{
    struct sched *sched = rehearsal->sched;
    for (size_t i = 0; i < input->pods.count; i++) {
        struct pod *pod = input->pods.items[i].pod;
        struct part *part = pod ? find_part(rehearsal, &pod->object) : NULL;
        if (!pod || !takes_part(rehearsal, part, replaces)) {
            object_free((struct object *)pod);
            continue;
        }
        if (rehearsal->is_unsubmitted && text_equal(pod->scheduler_name, USUAL_SCHEDULER) &&
            !sched_claims(sched, pod)) {
            pod->scheduler_name = sched->options.scheduler_names.items[0];
            rehearsal->was_adopted = true;
        }
        if (part->key)
            sched_remove(sched, KIND_POD, part->key, NOW_MS);
        part->key = arena_strdup(rehearsal->arena, pod->object.key);
        sched_put(sched, &pod->object, NOW_MS);
    }
    input->pods.count = 0;
}

/* A hold forgets its victims once they have been sent for. */
static void note_victims(struct rehearsal *rehearsal, const struct intent *intent)
{
    for (; intent; intent = intent->next) {
        if (intent->kind != INTENT_HOLD || !find_part(rehearsal, &intent->pod->object))
            continue;
        for (size_t i = 0; i < intent->victims.count; i++)
            VEC_PUSH(&rehearsal->victims, arena_strdup(rehearsal->arena, intent->victims.items[i]));
    }
}

/* Victims stay, as on a cluster for a while, and those who wait for them hold their room. */
static void schedule(struct rehearsal *rehearsal)
{
    struct sched *sched = rehearsal->sched;
    rehearsal->victims.count = 0;
    repairs_expire_stand_ins(sched, NEVER - 1);
    for (bool any_bound = true; any_bound;) {
        struct intent intent;
        any_bound = false;
        sched_recheck(sched);
        while (sched_place_step(sched, NOW_MS, &intent)) {
            any_bound |= intent.kind == INTENT_BIND;
            note_victims(rehearsal, &intent);
        }
    }
}

static const struct waiter *waiter_of(const struct rehearsal *rehearsal, const struct part *part)
{
    return part && part->key ? map_get(&rehearsal->sched->backlog.waiters, part->key) : NULL;
}

/* A gang that cannot start matters more than a pod that is merely left over. */
static int urgency_of(const struct rehearsal *rehearsal, const struct part *part)
{
    const struct pod *pod = rehearsal_pod(rehearsal, part);
    const struct waiter *waiter = waiter_of(rehearsal, part);
    if (!pod || pod->node_name || pod->terminating)
        return 0;
    return 1 + !pod->node + (!pod->node && waiter && waiter->standing.is_team);
}

static void choose_lead(struct rehearsal *rehearsal)
{
    int most = 0;
    for (size_t i = 0; i < rehearsal->parts.count; i++) {
        struct part *part = rehearsal->parts.items[i];
        bool is_meant = !rehearsal->lead_name || text_equal(part->name, rehearsal->lead_name);
        if (is_meant && urgency_of(rehearsal, part) > most) {
            most = urgency_of(rehearsal, part);
            rehearsal->lead = part;
        }
    }
    const struct waiter *waiter = waiter_of(rehearsal, rehearsal->lead);
    if (waiter && waiter->standing.is_team && !waiter->standing.is_spare)
        rehearsal->goal = GOAL_GANG_STARTS;
    else
        rehearsal->goal = rehearsal->lead_name ? GOAL_LEAD_PLACED : GOAL_ALL_PLACED;
}

void rehearsal_begin(struct rehearsal *rehearsal, struct input *input)
{
    read_papers(rehearsal, input);
    if (input->errors.count && rehearsal->is_unsubmitted)
        return;
    rehearsal->sched->options.offline = true;
    cast_parts(rehearsal, input);
    put_objects(rehearsal, input, rehearsal->is_unsubmitted);
    put_pods(rehearsal, input, rehearsal->is_unsubmitted);
    schedule(rehearsal);
    choose_lead(rehearsal);
}

static bool counts_for_goal(const struct rehearsal *rehearsal, const struct pod *pod)
{
    const struct pod *lead = rehearsal_pod(rehearsal, rehearsal->lead);
    if (!pod || !lead || pod->node_name || pod->terminating)
        return false;
    if (rehearsal->goal == GOAL_GANG_STARTS)
        return pod->gang == lead->gang;
    return rehearsal->goal == GOAL_ALL_PLACED || pod == lead;
}

static struct ending present_ending(const struct rehearsal *rehearsal)
{
    struct ending ending = {.evictions = rehearsal->victims.count};
    size_t seated = 0;
    size_t unseated = 0;
    for (size_t i = 0; i < rehearsal->parts.count; i++) {
        const struct part *part = rehearsal->parts.items[i];
        const struct pod *pod = rehearsal_pod(rehearsal, part);
        if (!counts_for_goal(rehearsal, pod))
            continue;
        if (pod->node && (!seated || part == rehearsal->lead))
            snprintf(ending.node, sizeof ending.node, "%s", pod->node->name);
        seated += pod->node != NULL;
        unseated += !pod->node;
    }
    /* A gang starts whole or not at all, so one seat proves it. */
    ending.runs = seated && (!unseated || rehearsal->goal == GOAL_GANG_STARTS);
    return ending;
}

void rehearsal_put(struct rehearsal *rehearsal, enum kind kind, const json_t *object)
{
    struct document document = {0};
    sched_put(rehearsal->sched,
              object_decode(rehearsal->dialect, kind, as_value(object, &document)), NOW_MS);
    document_free(&document);
}

void rehearsal_end_pod(struct rehearsal *rehearsal, const char *key)
{
    sched_remove(rehearsal->sched, KIND_POD, key, NOW_MS);
}

static struct ending play(struct rehearsal *rehearsal, rehearsal_edit *edit, const void *context)
{
    struct input input = {.dialect = rehearsal->dialect};
    sched_abandon(rehearsal->sched, NOW_MS);
    if (edit(rehearsal, context)) {
        read_papers(rehearsal, &input);
        put_objects(rehearsal, &input, true);
        put_pods(rehearsal, &input, true);
    }
    schedule(rehearsal);
    struct ending ending = present_ending(rehearsal);
    ending.runs &= !input.errors.count;
    input_free(&input);
    return ending;
}

static bool hear_back(pid_t child, int descriptor, struct ending *ending, struct err *err)
{
    ssize_t length;
    do
        length = read(descriptor, ending, sizeof *ending);
    while (length < 0 && errno == EINTR);
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    return length == sizeof *ending || err_set(err, "a try at a change came to no end");
}

bool rehearsal_try(struct rehearsal *rehearsal, rehearsal_edit *edit, const void *context,
                   struct ending *ending, struct err *err)
{
    int ends[2];
    if (pipe(ends) != 0)
        return err_set(err, "cannot try a change: %s", strerror(errno));
    pid_t child = fork();
    if (child == 0) {
        /* It shares the parent's sockets and buffers, so it must leave without tidying up. */
        *ending = play(rehearsal, edit, context);
        _exit(write(ends[1], ending, sizeof *ending) != sizeof *ending);
    }
    bool ok = child > 0 || err_set(err, "cannot try a change: %s", strerror(errno));
    close(ends[1]);
    ok = ok && hear_back(child, ends[0], ending, err);
    close(ends[0]);
    return ok;
}
