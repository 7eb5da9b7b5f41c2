#include "control/job_memory.h"

#include <stdlib.h>
#include <string.h>

/*
 * Format 1 is JSON. Each task's slots are runs such as "3L1F"; a task with only empty ones is left
 * out, as is all else that is zero.
 *
 *   {"format":1,"pods":{"worker":"3L1F"},"timers":[{"event":"PodFailed","task":"worker","index":3,
 *    "action":"RestartPod","due":1800000000000}]}
 */
#define FORMAT 1
#define DECIMAL 10

static const char slot_letters[] = {SLOT_EMPTY,  SLOT_LIVE,   SLOT_SUCCEEDED,
                                    SLOT_FAILED, SLOT_DOOMED, '\0'};

/* Slots beyond the task's present size are dropped, and new ones stay empty. */
static void parse_runs(struct decoder *decoder, const struct value *runs, const struct task *task,
                       enum slot *slots)
{
    const char *text = peek_text(decoder, runs);
    int64_t index = 0;
    for (char *letter; text && *text; text = letter + 1) {
        int64_t length = strtoll(text, &letter, DECIMAL);
        if (length <= 0 || !*letter || !strchr(slot_letters, *letter)) {
            DECODER_REFUSE(decoder, runs, "is not runs of slots");
            return;
        }
        for (; length > 0 && index < task->replicas; length--)
            slots[index++] = (enum slot) * letter;
    }
}

static void parse_timer(struct decoder *decoder, const struct value *item, const struct job *job,
                        struct job_memory *memory)
{
    struct incident timer = {0};
    timer.event = (enum job_event)read_choice(decoder, item, "event", job_event_names, EVENT_COUNT);
    timer.action =
        (enum job_action)read_choice(decoder, item, "action", job_action_names, ACTION_COUNT);
    timer.task = job_task_named(job, value_get_text(item, "task"));
    timer.index = read_int_between(decoder, item, "index", 0, INT32_MAX);
    timer.due_unix_ms = read_int(decoder, item, "due", 0);
    if (timer.task ? timer.index < timer.task->replicas : timer.event == EVENT_UNKNOWN)
        VEC_PUSH(&memory->timers, timer);
}

static bool parse_fields(const struct value *root, const struct job *job, struct job_memory *memory,
                         struct arena *arena)
{
    struct decoder decoder = {.root = root};
    for (const struct task *task = job->tasks; task < job->tasks + job->task_count; task++)
        parse_runs(&decoder, value_get(read_object(&decoder, root, "pods"), task->name), task,
                   memory->slots + task->first_slot);
    VALUE_FOR_EACH (item, read_array(&decoder, root, "timers"))
        parse_timer(&decoder, item, job, memory);
    memory->group_is_doomed = read_bool(&decoder, root, "groupDoomed");
    memory->group_was_unknown = read_bool(&decoder, root, "groupUnknown");
    memory->command_uid = arena_strdup(arena, value_get_text(root, "command"));
    memory->rejections = read_int_between(&decoder, root, "rejections", 0, INT32_MAX);
    memory->pause_until_unix_ms = read_int(&decoder, root, "pauseUntil", 0);
    bool ok = read_int(&decoder, root, "format", 0) == FORMAT && !decoder.fault;
    decoder_free(&decoder);
    return ok;
}

static struct job_memory empty_memory(const struct job *job, struct arena *arena)
{
    struct job_memory memory = {.slots = arena_alloc(arena, job->slot_count, sizeof *memory.slots)};
    for (size_t slot = 0; slot < job->slot_count; slot++)
        memory.slots[slot] = SLOT_EMPTY;
    return memory;
}

bool job_memory_parse(struct job_memory *memory, const struct job *job, const char *text,
                      struct arena *arena)
{
    struct document document = {0};
    struct err err;
    const struct value *root = text ? document_parse(&document, text, strlen(text), &err) : NULL;
    *memory = empty_memory(job, arena);
    bool ok = root && parse_fields(root, job, memory, arena);
    if (root && !ok) {
        job_memory_free(memory);
        *memory = empty_memory(job, arena);
    }
    document_free(&document);
    return ok;
}

/* NULL if all are empty. */
static json_t *format_runs(const enum slot *slots, int64_t count)
{
    while (count && slots[count - 1] == SLOT_EMPTY)
        count--;
    struct buf text = {0};
    for (int64_t start = 0, end = 0; start < count; start = end) {
        while (end < count && slots[end] == slots[start])
            end++;
        buf_printf(&text, "%jd%c", (intmax_t)(end - start), (char)slots[start]);
    }
    json_t *runs = count ? json_string(text.bytes) : NULL;
    buf_free(&text);
    return runs;
}

static json_t *format_timer(const struct incident *timer)
{
    return json_pack("{s:s, s:s*, s:I, s:s, s:I}", "event", job_event_names[timer->event], "task",
                     timer->task ? timer->task->name : NULL, "index", (json_int_t)timer->index,
                     "action", job_action_names[timer->action], "due",
                     (json_int_t)timer->due_unix_ms);
}

json_t *job_memory_format(const struct job_memory *memory, const struct job *job)
{
    json_t *root = json_pack("{s:i, s:s*}", "format", FORMAT, "command", memory->command_uid);
    for (const struct task *task = job->tasks; task < job->tasks + job->task_count; task++) {
        json_t *runs = format_runs(memory->slots + task->first_slot, task->replicas);
        if (runs)
            json_object_set_new(json_open_object(root, "pods"), task->name, runs);
    }
    for (size_t i = 0; i < memory->timers.count; i++)
        json_array_append_new(json_open_array(root, "timers"),
                              format_timer(&memory->timers.items[i]));
    json_with(root, "groupDoomed", memory->group_is_doomed ? json_true() : NULL);
    json_with(root, "groupUnknown", memory->group_was_unknown ? json_true() : NULL);
    json_set_count(root, "rejections", memory->rejections);
    json_set_count(root, "pauseUntil", memory->pause_until_unix_ms);
    return json_embedded_new(root);
}

void job_memory_free(struct job_memory *memory)
{
    VEC_FREE(&memory->timers);
}
