#include <stdio.h>
#include <string.h>

#include "base/json_path.h"
#include "cli/commands.h"
#include "cli/lookout.h"
#include "cli/output.h"
#include "cli/subject.h"
#include "sim/load.h"
#include "sim/obstacles.h"
#include "sim/proposals.h"
#include "sim/remedies.h"
#include "sim/standing.h"

#define NAME "why"
#define SEARCH_DEFAULT_MS (20 * SECOND_MS)

static const char description[] =
    "Says what keeps a pod or a job from running, with the nearest miss and the smallest\n"
    "changes that would let it run. Each change has been tried on the scheduler's own model of\n"
    "the cluster. TYPE is pod, job, vcjob, podgroup, deployment or statefulset. With the\n"
    "rights of one namespace, it shows what the scheduler has recorded.\n";

static const char examples[] = "  # A pod or a job of the context's namespace\n"
                               "  allot why train-worker-0\n"
                               "  allot why job/train -n research\n\n"
                               "  # Would this run, if I submitted it now?\n"
                               "  allot why -f job.yaml\n";

/* Must not move. */
struct inquiry {
    struct lookout lookout;
    struct arena *arena;
    struct strings files;
    const char *ns;
    int64_t search_ms, search_end_ms;

    struct subject subject;
    struct archive archive;
    struct rehearsal rehearsal;
    struct answer answer;
    struct err err;
};

static void on_object(void *context, enum kind kind, const struct value *value,
                      const struct object *decoded)
{
    (void)kind;
    struct inquiry *inquiry = context;
    if (decoded)
        archive_offer(&inquiry->archive, inquiry->files.count ? NULL : inquiry->ns, value, decoded);
}

static void note(struct inquiry *inquiry, const char *words)
{
    VEC_PUSH(&inquiry->answer.notes, words);
}

static bool search_is_over(void *context)
{
    struct inquiry *inquiry = context;
    loop_wait(&inquiry->lookout.client.loop, 0); /* To hear of signals. */
    return inquiry->lookout.client.loop.stop_requests || loop_now_ms() >= inquiry->search_end_ms;
}

static bool judge(struct inquiry *inquiry)
{
    struct rehearsal *rehearsal = &inquiry->rehearsal;
    struct answer *answer = &inquiry->answer;
    if (!rehearsal->lead)
        return true;
    enum wait_reason reason = standing_describe(rehearsal, answer);
    if (answer->outlook != OUTLOOK_WAITS)
        return true;
    if (reason == WAIT_INVALID) {
        /* The message says what to mend, and the figures of a malformed pod mean nothing. */
        answer->facts[TOPIC_REQUEST] = NULL;
        return true;
    }
    obstacles_find_nearest(rehearsal, answer);
    change_vec changes = propose_changes(rehearsal, &inquiry->archive,
                                         obstacles_list_pods(rehearsal, reason == WAIT_FOR_QUOTA));
    inquiry->search_end_ms = add64(loop_now_ms(), inquiry->search_ms);
    bool ok = remedies_find(rehearsal, &changes, search_is_over, inquiry, answer, &inquiry->err);
    changes_free(&changes);
    if (search_is_over(inquiry))
        note(inquiry, "The search for changes was cut short; see --search-timeout.");
    return ok;
}

/* As its owner would submit it again. */
static void add_pod_paper(struct inquiry *inquiry, const char *key)
{
    json_t *pod = json_deep_copy(archive_get(&inquiry->archive, KIND_POD, key));
    if (!pod)
        return;
    json_object_del(pod, "status");
    json_object_del(json_at(pod, "metadata"), "creationTimestamp");
    rehearsal_add_paper(&inquiry->rehearsal, "the cluster", pod);
}

static void add_gang_papers(struct inquiry *inquiry, const struct gang *gang)
{
    VEC(const struct pod *) waiting = {0};
    LIST_FOR_EACH (link, &gang->members) {
        const struct pod *pod = gang_member(link);
        if (!pod->node_name && !pod->finished && !pod->stand_in)
            VEC_PUSH(&waiting, pod);
    }
    VEC_SORT(&waiting, pod_pointers_by_name);
    for (size_t i = 0; i < waiting.count; i++)
        add_pod_paper(inquiry, waiting.items[i]->object.key);
    VEC_FREE(&waiting);
    json_t *group = archive_get(&inquiry->archive, gang->asked.kind, gang->asked.spec_key);
    if (group)
        rehearsal_add_paper(&inquiry->rehearsal, "the cluster", json_deep_copy(group));
}

/* A pod of a gang cannot be helped alone, so the rest of the gang comes with it. */
static void gather_papers(struct inquiry *inquiry)
{
    const struct subject *subject = &inquiry->subject;
    struct map gangs = {0};
    if (subject->job) {
        rehearsal_add_paper(&inquiry->rehearsal, "the cluster", json_deep_copy(subject->job));
        return;
    }
    for (size_t i = 0; i < json_array_size(subject->pods); i++) {
        const struct pod *pod =
            ledger_pod(&inquiry->lookout.observer.sched.ledger,
                       json_text_at(json_array_get(subject->pods, i), "metadata.uid"));
        if (!pod || pod->node_name)
            continue;
        if (!in_real_gang(pod)) {
            add_pod_paper(inquiry, pod->object.key);
        } else if (!map_get(&gangs, pod->gang->key)) {
            map_put(&gangs, pod->gang->key, pod->gang);
            add_gang_papers(inquiry, pod->gang);
        }
    }
    map_free(&gangs);
}

/* The scheduler's last word then stands in for a verdict. */
static void make_do_with_records(struct inquiry *inquiry)
{
    struct answer *answer = &inquiry->answer;
    if (answer->message)
        return;
    if (answer->records.count) {
        answer->reason = answer->records.items[0].reason;
        answer->message = answer->records.items[0].message;
    } else {
        answer->message = "the scheduler has recorded nothing yet";
    }
}

static bool ask_about_object(struct inquiry *inquiry)
{
    struct lookout *lookout = &inquiry->lookout;
    struct rehearsal *rehearsal = &inquiry->rehearsal;
    struct subject *subject = &inquiry->subject;
    subject->ns = inquiry->ns;
    if (!subject_find(subject, &lookout->client, &inquiry->err))
        return false;
    subject_describe(subject, &lookout->client, inquiry->arena, &inquiry->answer);
    if (inquiry->answer.outlook != OUTLOOK_WAITS)
        return true;
    if (!observer_load(&lookout->observer, &inquiry->err)) {
        make_do_with_records(inquiry);
        note(inquiry, "This is only what has been recorded. To see the nearest miss and what would "
                      "let it run, you need the right to list nodes, and pods in all namespaces.");
        return observer_is_shut_out(&lookout->observer);
    }
    lookout_warn_of_gaps(lookout);
    rehearsal->makes_pods = subject_awaits_pods(subject);
    if (subject_is_pod(subject))
        rehearsal->lead_name = arena_printf(inquiry->arena, "%s/%s", subject->ns, subject->name);
    gather_papers(inquiry);
    struct input input = {.dialect = &lookout->dialect};
    rehearsal_begin(rehearsal, &input);
    if (!rehearsal->lead && input.errors.count)
        inquiry->answer.message = arena_strdup(inquiry->arena, input.errors.items[0]);
    input_free(&input);
    bool ok = judge(inquiry);
    make_do_with_records(inquiry);
    if (inquiry->answer.outlook == OUTLOOK_FITS)
        note(inquiry, "If it is not bound within seconds, ask allot doctor.");
    return ok;
}

static void on_document(void *context, const char *file, const struct value *root)
{
    struct inquiry *inquiry = context;
    rehearsal_add_document(&inquiry->rehearsal, file, inquiry->ns, json_from_value(root));
}

/* Frees the input. */
static bool print_complaints(struct input *input)
{
    bool ok = !input->errors.count;
    for (size_t i = 0; i < input->warnings.count; i++)
        fprintf(stderr, "warning: %s\n", input->warnings.items[i]);
    for (size_t i = 0; i < input->errors.count; i++)
        fprintf(stderr, "error: %s\n", input->errors.items[i]);
    input_free(input);
    return ok;
}

static void count_parts(const struct rehearsal *rehearsal, struct answer *answer)
{
    for (size_t i = 0; i < rehearsal->parts.count; i++) {
        const struct pod *pod = rehearsal_pod(rehearsal, rehearsal->parts.items[i]);
        answer->ended += !pod;
        answer->bound += pod && pod->node;
        answer->waiting += pod && !pod->node;
    }
    if (answer->bound)
        answer->outlook = OUTLOOK_BOUND;
    else
        answer->outlook = answer->ended ? OUTLOOK_ENDED : OUTLOOK_NO_PODS;
}

static bool ask_about_files(struct inquiry *inquiry)
{
    struct lookout *lookout = &inquiry->lookout;
    struct rehearsal *rehearsal = &inquiry->rehearsal;
    struct input input = {&lookout->dialect, on_document, .divert_context = inquiry};
    for (size_t i = 0; i < inquiry->files.count; i++)
        load_path(&input, inquiry->files.items[i]);
    if (!print_complaints(&input))
        return false;
    if (!observer_load(&lookout->observer, &inquiry->err))
        return observer_is_shut_out(&lookout->observer) &&
               err_prefix(&inquiry->err, "a manifest is judged against the whole cluster");
    lookout_warn_of_gaps(lookout);
    rehearsal->is_unsubmitted = rehearsal->makes_pods = true;
    input = (struct input){.dialect = &lookout->dialect};
    rehearsal_begin(rehearsal, &input);
    if (!print_complaints(&input))
        return false;
    const char *file = inquiry->files.items[0];
    inquiry->answer.ns = inquiry->ns;
    inquiry->answer.name = inquiry->files.count > 1 || text_equal(file, "-") ? "It" : file;
    count_parts(rehearsal, &inquiry->answer);
    if (rehearsal->was_adopted)
        note(inquiry, "It names no scheduler, and is judged as if allot placed it.");
    return judge(inquiry);
}

static enum exit_status inquire(struct inquiry *inquiry, enum output output)
{
    struct lookout *lookout = &inquiry->lookout;
    inquiry->ns = lookout_namespace(lookout, inquiry->ns);
    inquiry->rehearsal =
        (struct rehearsal){&lookout->observer.sched, &lookout->dialect, .arena = inquiry->arena};
    if (!(inquiry->files.count ? ask_about_files(inquiry) : ask_about_object(inquiry)))
        return *inquiry->err.text ? lookout_fail(lookout, &inquiry->err) : EXIT_FAILED;
    struct screen screen = screen_of_output();
    if (output_is_for_programs(output))
        output_append_new(&screen.out, output, answer_json(&inquiry->answer));
    else
        answer_text(&inquiry->answer, output == OUTPUT_WIDE, &screen);
    fputs(buf_text(&screen.out), stdout);
    buf_free(&screen.out);
    return EXIT_DONE;
}

static enum exit_status take_operands(struct inquiry *inquiry, struct strings operands)
{
    struct subject *subject = &inquiry->subject;
    if (!inquiry->files.count && operands.count && looks_like_input(operands.items[0])) {
        inquiry->files = operands;
        return EXIT_DONE;
    }
    size_t allowed = inquiry->files.count ? 0 : 2;
    if (operands.count > allowed)
        return usage_error(NAME, "%s is one argument too many",
                           text_excerpt(operands.items[allowed]).text);
    if (!operands.count)
        return allowed ? usage_error(NAME, "name a pod or a job, or a file with -f") : EXIT_DONE;
    if (operands.count == 1)
        operands = text_split(inquiry->arena, operands.items[0], '/');
    subject->type = operands.count > 1 ? operands.items[0] : NULL;
    subject->name = operands.items[operands.count - 1];
    if (operands.count > 2 || !subject_type_is_known(subject->type))
        return usage_error(NAME,
                           "%s is none of pod, job, vcjob, podgroup, deployment and statefulset; "
                           "a namespace is named with -n",
                           text_excerpt(operands.items[0]).text);
    return EXIT_DONE;
}

enum exit_status why_command(struct strings arguments, struct arena *arena)
{
    struct inquiry inquiry = {{NAME, .options = {.tap = on_object, .context = &inquiry}},
                              arena,
                              .search_ms = SEARCH_DEFAULT_MS};
    const char *output_name = NULL;
    const struct flag flags[] = {
        {"filename", "PATH",
         "Manifests to judge, in a file or a folder, or - for\nstandard input. "
         "May be repeated.",
         'f', .list = &inquiry.files},
        {"namespace", "NAME", "Default: the context's.", 'n', .text = &inquiry.ns},
        output_flag(&output_name),
        {"search-timeout", "DURATION", "How long to try changes for. Default: 20s.",
         .duration_ms = &inquiry.search_ms},
    };
    const struct command command = {
        NAME, "[FLAG]... [TYPE/]NAME", description, examples,
        lookout_flags(&inquiry.lookout, FLAGS_COPY(arena, flags), arena)};
    struct strings operands = {0};
    enum output output;
    enum exit_status status;
    if (!flags_parse(&command, arguments, arena, &operands, &status))
        return status;
    if (take_operands(&inquiry, operands) != EXIT_DONE ||
        output_choose(NAME, output_name, &output) != EXIT_DONE)
        return EXIT_USAGE;
    status = lookout_open(&inquiry.lookout, arena);
    if (status == EXIT_DONE)
        status = inquire(&inquiry, output);
    answer_free(&inquiry.answer);
    rehearsal_free(&inquiry.rehearsal);
    archive_free(&inquiry.archive);
    subject_free(&inquiry.subject);
    lookout_close(&inquiry.lookout);
    return status;
}
