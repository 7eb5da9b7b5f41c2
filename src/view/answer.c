#include "view/answer.h"

#include <string.h>

#include "view/card_rows.h"
#include "view/survey_json.h"

#define INDENT ((size_t)2)
#define LABEL_WIDTH strlen("Asks for  ")
#define STEP_INDENT (INDENT + strlen("1. "))
#define REMEDIES_SHOWN_MAX 3

static const struct {
    const char *key, *label;
} topics[TOPIC_COUNT] = {
    [TOPIC_REQUEST] = {"request", "Asks for"}, [TOPIC_QUOTA] = {"quota", "Quota"},
    [TOPIC_GANG] = {"gang", "Gang"},           [TOPIC_QUEUE] = {"queue", "Queue"},
    [TOPIC_PLACE] = {"place", "Place"},        [TOPIC_ROOM] = {"room", "Room"},
};

static const struct {
    const char *key, *live, *unsubmitted;
    enum tone tone;
} outlooks[] = {
    [OUTLOOK_WAITS] = {"waiting", "waits", "would wait", TONE_WARNING},
    [OUTLOOK_FITS] = {"fits", "fits", "would run", TONE_GOOD},
    [OUTLOOK_BOUND] = {"bound", "is placed", "is placed already", TONE_GOOD},
    [OUTLOOK_ENDED] = {"ended", "has ended", "has ended already", TONE_PLAIN},
    [OUTLOOK_NO_PODS] = {"noPods", "has no pods", "makes no pods", TONE_WARNING},
};

void answer_free(struct answer *answer)
{
    VEC_FREE(&answer->records);
    VEC_FREE(&answer->notes);
}

static void put_paragraph(struct screen *screen, size_t indent, enum tone tone, const char *text)
{
    screen_move_to(screen, indent);
    screen_wrap(screen, tone, "%s", text);
    screen_end_line(screen);
}

static void put_heading(struct screen *screen, const char *heading)
{
    screen_end_line(screen);
    put_paragraph(screen, 0, TONE_STRONG, heading);
}

static void put_counts(const struct answer *answer, struct screen *screen)
{
    const struct {
        size_t count;
        const char *live, *unsubmitted;
    } counts[] = {
        {answer->waiting, "without a node", "would wait"},
        {answer->bound, "placed", "would have a node"},
        {answer->ended, "ended", "ended"},
    };
    struct buf list = {0};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        if (counts[i].count) {
            buf_separate(&list, ", ");
            buf_printf(&list, "%zu %s", counts[i].count,
                       answer->kind ? counts[i].live : counts[i].unsubmitted);
        }
    }
    screen_cell(screen, TONE_FAINT, LABEL_WIDTH, "Pods");
    put_paragraph(screen, LABEL_WIDTH, TONE_PLAIN, buf_text(&list));
    buf_free(&list);
}

static void put_headline(const struct answer *answer, struct screen *screen)
{
    char *subject = answer->kind ? text_printf("%s %s/%s", answer->kind, answer->ns, answer->name)
                                 : text_printf("%s", answer->name);
    screen_put(screen, TONE_STRONG, "%s", subject);
    screen_item(screen, 0, " ", outlooks[answer->outlook].tone,
                answer->kind ? outlooks[answer->outlook].live
                             : outlooks[answer->outlook].unsubmitted);
    if (answer->reason)
        screen_item(screen, 0, ": ", TONE_PLAIN, answer->reason);
    screen_end_line(screen);
    if (answer->message)
        put_paragraph(screen, INDENT, TONE_PLAIN, answer->message);
    free(subject);
}

static bool has_many_pods(const struct answer *answer)
{
    return answer->bound + answer->waiting + answer->ended > 1;
}

static void put_facts(const struct answer *answer, struct screen *screen)
{
    bool has_many = has_many_pods(answer);
    if (has_many || answer->facts[TOPIC_REQUEST])
        screen_end_line(screen);
    if (has_many)
        put_counts(answer, screen);
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++) {
        if (!answer->facts[topic])
            continue;
        screen_cell(screen, TONE_FAINT, LABEL_WIDTH, topics[topic].label);
        put_paragraph(screen, LABEL_WIDTH, TONE_PLAIN, answer->facts[topic]);
    }
}

static void put_nearest(const struct answer *answer, bool is_wide, struct screen *screen)
{
    put_heading(screen, "Nearest miss");
    put_paragraph(screen, INDENT, TONE_PLAIN, answer->miss);
    if (!answer->nearest.totals.count)
        return;
    struct card_layout layout = card_layout_for(screen, INDENT, &answer->nearest, 1);
    layout.ns = answer->ns;
    layout.is_wide = is_wide;
    card_rows_heading(screen, &layout);
    card_rows(screen, &layout, &answer->nearest);
}

static void put_remedy(const struct answer *answer, size_t index, struct screen *screen)
{
    const struct remedy *remedy = &answer->remedies[index];
    const char *who = has_many_pods(answer) && answer->pod ? answer->pod : "it";
    screen_move_to(screen, INDENT);
    screen_put(screen, TONE_PLAIN, "%zu.", index + 1);
    for (const struct step *step = remedy->steps; step < remedy->steps + remedy->step_count;
         step++) {
        screen_move_to(screen, STEP_INDENT);
        screen_wrap(screen, TONE_PLAIN, "%s%s", step == remedy->steps ? "" : "and ", step->words);
        screen_end_line(screen);
        if (step->command) {
            screen_move_to(screen, STEP_INDENT + INDENT);
            screen_command(screen, step->command);
            screen_end_line(screen);
        }
    }
    screen_move_to(screen, STEP_INDENT);
    if (remedy->evictions)
        screen_wrap(screen, TONE_WARNING, "%s then goes to %s, and evicts %zu pod%s", who,
                    remedy->node, remedy->evictions, remedy->evictions == 1 ? "" : "s");
    else
        screen_wrap(screen, TONE_FAINT, "%s then goes to %s", who, remedy->node);
    screen_end_line(screen);
}

static void put_remedies(const struct answer *answer, bool is_wide, struct screen *screen)
{
    put_heading(screen, "What would let it run, as tried in the scheduler's model");
    for (size_t i = 0; i < answer->remedy_count && (is_wide || i < REMEDIES_SHOWN_MAX); i++)
        put_remedy(answer, i, screen);
    if (!answer->remedy_count)
        put_paragraph(screen, INDENT, TONE_PLAIN, "none of the changes that allot can try");
    else if (!is_wide && answer->remedy_count > REMEDIES_SHOWN_MAX)
        put_paragraph(screen, INDENT, TONE_FAINT, "-o wide lists more");
}

static void put_records(const struct answer *answer, struct screen *screen)
{
    bool is_first = true;
    for (size_t i = 0; i < answer->records.count; i++) {
        const struct record *record = &answer->records.items[i];
        if (answer->message && text_ends_with(record->message, answer->message))
            continue;
        if (is_first)
            put_heading(screen, "On record");
        is_first = false;
        screen_move_to(screen, INDENT);
        screen_wrap(screen, TONE_FAINT, "%s: %s", record->source, record->reason);
        screen_end_line(screen);
        if (*record->message)
            put_paragraph(screen, 2 * INDENT, TONE_PLAIN, record->message);
    }
}

void answer_text(const struct answer *answer, bool is_wide, struct screen *screen)
{
    put_headline(answer, screen);
    put_facts(answer, screen);
    if (answer->miss)
        put_nearest(answer, is_wide, screen);
    if (answer->has_searched)
        put_remedies(answer, is_wide, screen);
    put_records(answer, screen);
    if (answer->notes.count)
        screen_end_line(screen);
    for (size_t i = 0; i < answer->notes.count; i++)
        put_paragraph(screen, 0, TONE_FAINT, answer->notes.items[i]);
}

static json_t *remedy_json(const struct remedy *remedy)
{
    json_t *steps = json_array();
    for (size_t i = 0; i < remedy->step_count; i++)
        json_array_append_new(steps,
                              json_pack("{s:o, s:o}", "do", json_printable(remedy->steps[i].words),
                                        "command", json_printable(remedy->steps[i].command)));
    return json_pack("{s:o, s:o, s:I}", "steps", steps, "node", json_printable(remedy->node),
                     "evictions", (json_int_t)remedy->evictions);
}

static void add_lists(const struct answer *answer, json_t *result)
{
    json_t *facts = json_open_object(result, "facts");
    json_t *remedies = json_open_array(result, "changes");
    json_t *records = json_open_array(result, "recorded");
    json_t *notes = json_open_array(result, "notes");
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++) {
        if (answer->facts[topic])
            json_object_set_new(facts, topics[topic].key, json_printable(answer->facts[topic]));
    }
    for (size_t i = 0; i < answer->remedy_count; i++)
        json_array_append_new(remedies, remedy_json(&answer->remedies[i]));
    for (size_t i = 0; i < answer->records.count; i++) {
        const struct record *record = &answer->records.items[i];
        json_array_append_new(records,
                              json_pack("{s:o, s:o, s:o}", "source", json_printable(record->source),
                                        "reason", json_printable(record->reason), "message",
                                        json_printable(record->message)));
    }
    for (size_t i = 0; i < answer->notes.count; i++)
        json_array_append_new(notes, json_printable(answer->notes.items[i]));
}

json_t *answer_json(const struct answer *answer)
{
    json_t *result = json_object();
    json_object_set_new(result, "kind", json_printable(answer->kind));
    json_object_set_new(result, "namespace", json_printable(answer->ns));
    json_object_set_new(result, "name", json_printable(answer->name));
    json_object_set_new(result, "state", json_string(outlooks[answer->outlook].key));
    json_object_set_new(result, "pods",
                        json_pack("{s:I, s:I, s:I}", "waiting", (json_int_t)answer->waiting,
                                  "bound", (json_int_t)answer->bound, "ended",
                                  (json_int_t)answer->ended));
    json_object_set_new(result, "judged", json_boolean(answer->is_judged));
    json_object_set_new(result, "pod", json_printable(answer->pod));
    json_object_set_new(result, "reason", json_printable(answer->reason));
    json_object_set_new(result, "message", json_printable(answer->message));
    json_object_set_new(result, "place",
                        answer->place
                            ? json_pack("{s:I, s:I}", "position", (json_int_t)answer->place, "of",
                                        (json_int_t)answer->queue_length)
                            : json_null());
    json_object_set_new(result, "nearestMiss",
                        answer->miss
                            ? json_pack("{s:o, s:o}", "message", json_printable(answer->miss),
                                        "node", node_survey_json(&answer->nearest))
                            : json_null());
    add_lists(answer, result);
    return result;
}
