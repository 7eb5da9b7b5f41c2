/*
 * Any objects, with any annotations, through the decoders, the scheduler and the reconcilers. The
 * books hold, a grant reads back from its record, and all that is written is JSON.
 */
#include <string.h>

#include "base/number.h"
#include "base/yaml.h"
#include "base/zone.h"
#include "daemon/charters.h"
#include "dialect/hami_record.h"
#include "dialect/writes.h"
#include "fuzz.h"
#include "sim/manifest.h"
#include "sim/simulation.h"
#include "view/report_json.h"
#include "view/report_text.h"

#define REPLICAS_MAX 16

bool asks_for_many_pods(const struct value *root)
{
    for (const struct value *value = root; value < root + root->span; value++) {
        int64_t count;
        bool is_count = text_equal(value->key, "replicas") || text_equal(value->key, "parallelism");
        if (is_count && text_to_int(value->text, &count) && count > REPLICAS_MAX &&
            count <= INPUT_PODS_MAX)
            return true;
    }
    return false;
}

static bool is_small(void *context, const struct value *root, struct err *err)
{
    (void)context, (void)err;
    return root->span <= FUZZ_VALUES_MAX && !asks_for_many_pods(root);
}

/* A successor knows of a pod's cards only from this record. */
static void check_record(const struct pod *pod)
{
    struct grants given = pod->holding.grants, read;
    struct arena arena = {0};
    struct buf record = {0};
    struct err err;
    hami_record_format(pod, &record);
    CHECK(hami_record_parse(buf_text(&record), pod->shape->cards, &arena, &read, &err));
    CHECK(read.count == given.count);
    for (size_t i = 0; i < given.count; i++) {
        const struct grant *a = &given.items[i], *b = &read.items[i];
        CHECK(text_equal(a->card_id, b->card_id) && a->request == b->request);
        CHECK(a->memory_mib == b->memory_mib && a->cores == b->cores);
    }
    buf_free(&record);
    arena_free(&arena);
}

static void check_placed(const struct pod *pod)
{
    char *binding = write_binding(pod, FUZZ_NOW_MS * MILLISECOND_NS);
    check_json(binding);
    free(binding);
    if (pod->holding.grants.count && vendor_of(pod->shape->asked_as)->protocol == PROTOCOL_HAMI)
        check_record(pod);
}

static void check_report(const struct report *report)
{
    struct buf out = {0};
    for (size_t i = 0; i < report->pod_count; i++) {
        if (report->pods[i].state == POD_PLACED)
            check_placed(report->pods[i].pod);
        else if (report->pods[i].state == POD_WAITING)
            CHECK(!text_empty(report->pods[i].reason));
    }
    report_json(report, &out);
    check_json(out.bytes);
    report_text(report, &out);
    CHECK(!strchr(out.bytes, '\x1b'));
    buf_free(&out);
}

static bool add_to_input(void *input, const struct value *root, struct err *err)
{
    (void)err;
    manifest_read(input, "sample", root);
    return true;
}

static void schedule(const struct buf *sample)
{
    struct input input = {.dialect = fuzz_dialect()};
    struct simulation simulation;
    struct err err;
    CHECK(yaml_read(sample->bytes, sample->length, add_to_input, &input, &err));
    input_resolve(&input);
    for (size_t i = 0; i < input.errors.count; i++)
        check_printable(input.errors.items[i]);
    simulation_run(&simulation, &input,
                   (struct sched_options){.preemption = true, .repair_ms = MINUTE_MS});
    check_report(&simulation.report);
    check_books(&simulation.sched);
    simulation_free(&simulation);
    input_free(&input);
}

void fuzz_objects(const struct buf *sample)
{
    const struct control_settings settings = {"allot", 5, zone_exists,
                                              .zone_offset_ms = zone_offset_ms};
    struct err err;
    if (!yaml_read(sample->bytes, sample->length, is_small, NULL, &err))
        return;
    schedule(sample);
    check_rounds(sample, &job_charter, &settings);
}
