#include "node/card_files.h"

#include <string.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/number.h"
#include "node/description.h"
#include "node/helper_protocol.h"

/* CUDA 12.8 is 12080. */
#define CUDA_MAJOR_UNIT 1000
#define CUDA_MINOR_UNIT 10

static struct card_file *find(const struct card_files *files, const char *uuid)
{
    for (size_t i = 0; i < files->all.count; i++) {
        if (text_equal(files->all.items[i].uuid, uuid))
            return &files->all.items[i];
    }
    return NULL;
}

static const struct value *description_of(const struct card_file *file)
{
    return file->description.values.items;
}

static void forget_readings(struct card_file *file)
{
    for (size_t i = 0; i < READING_COUNT; i++)
        file->readings[i] = NOT_REPORTED;
}

static struct card_file *open_file(struct card_files *files, const char *uuid, int64_t now_ms)
{
    if (!uuid || files->all.count == NODE_CARDS_MAX)
        return NULL;
    VEC_PUSH(&files->all, (struct card_file){mem_strdup(uuid), .heard_ms = now_ms});
    struct card_file *file = &files->all.items[files->all.count - 1];
    forget_readings(file);
    return file;
}

static bool replace_text(char **slot, const char *text)
{
    if (text_equal(*slot, text))
        return false;
    mem_replace(slot, text);
    return true;
}

static void take_driver(struct card_files *files, const struct value *report)
{
    files->changes += replace_text(&files->driver_version, value_get_text(report, "version"));
    files->changes += replace_text(&files->product, value_get_text(report, "product"));
    files->changes += files->cuda_version != field_number(report, "cuda");
    files->cuda_version = field_number(report, "cuda");
}

/* A survey that began before an order was carried out can arrive after the order's own. */
static void take_description(struct card_files *files, struct card_file *file,
                             const struct value *report)
{
    const char *text = text_or(value_get_text(report, "text"), "{}");
    if (field_number(report, "begun_ns") < file->described_ns)
        return;
    file->described_ns = field_number(report, "begun_ns");
    if (!replace_text(&file->description_text, text))
        return;
    struct err err;
    CHECK(document_parse(&file->description, text, strlen(text), &err));
    files->changes++;
    const char *error = value_get_text(description_of(file), "mig_error");
    if (error)
        log_warn("cannot read the MIG instances of card %s: %s", file->uuid, error);
}

static void take_check(struct card_files *files, struct card_file *file, const struct value *report,
                       int64_t now_ms)
{
    file->heard_ms = now_ms;
    const char *error = value_get_text(report, "error");
    if (error) {
        health_note_lost(&file->health, error);
        return;
    }
    const char *events_error = value_get_text(report, "events_error");
    if (events_error && !file->is_deaf)
        log_warn("cannot listen for the XIDs of card %s: %s", file->uuid, events_error);
    file->is_deaf = events_error;
    const struct vitals vitals = {field_number(report, "uncorrected_errors"),
                                  field_is_true(report, "remap_failed"),
                                  field_is_true(report, "awaits_reset")};
    health_note_vitals(&file->health, &files->rules, vitals, now_ms);
    read_numbers(value_get(report, "readings"), file->readings, READING_COUNT);
}

static void take_xid(struct card_files *files, struct card_file *file, const struct value *report,
                     int64_t now_ms)
{
    struct xid xid = {field_number(report, "number"), field_number(report, "gpu_instance"),
                      field_number(report, "compute_instance")};
    if (!field_is_true(description_of(file), "mig_enabled"))
        xid.gpu_instance = NOT_REPORTED;
    health_note_xid(&file->health, &files->rules, xid, now_ms);
}

static void take_links(struct card_files *files, struct card_file *file, const struct value *report)
{
    for (size_t i = 0; i < files->all.count; i++) {
        int64_t score = field_number(value_get(report, "scores"), files->all.items[i].uuid);
        if (score != NOT_REPORTED && score != file->link_scores[i]) {
            file->link_scores[i] = score;
            files->changes++;
        }
    }
}

void card_files_take(struct card_files *files, const struct value *report, uint64_t witness,
                     int64_t now_ms)
{
    int64_t kind = field_number(report, "kind");
    const char *uuid = value_get_text(report, "uuid");
    struct card_file *file = find(files, uuid);
    if (kind == REPORT_DRIVER)
        take_driver(files, report);
    if (kind == REPORT_DESCRIPTION && !file)
        file = open_file(files, uuid, now_ms);
    if (!file)
        return;
    if (kind == REPORT_CHECK && witness > file->newest_witness)
        file->newest_witness = witness;

    if (kind == REPORT_DESCRIPTION)
        take_description(files, file, report);
    else if (kind == REPORT_CHECK)
        take_check(files, file, report, now_ms);
    else if (kind == REPORT_XID)
        take_xid(files, file, report, now_ms);
    else if (kind == REPORT_DOUBLE_BIT)
        health_note_double_bit_error(&file->health);
    else if (kind == REPORT_LINKS)
        take_links(files, file, report);
}

void card_files_lose_unseen(struct card_files *files, uint64_t witness, const char *why)
{
    for (size_t i = 0; i < files->all.count; i++) {
        if (files->all.items[i].newest_witness < witness)
            health_note_lost(&files->all.items[i].health, why);
    }
}

void card_files_note_silence(struct card_files *files, int64_t since_ms)
{
    for (size_t i = 0; i < files->all.count; i++) {
        if (files->all.items[i].heard_ms < since_ms)
            health_note_silence(&files->all.items[i].health);
    }
}

bool card_files_all_reachable(const struct card_files *files)
{
    for (size_t i = 0; i < files->all.count; i++) {
        if (!files->all.items[i].health.is_reachable)
            return false;
    }
    return true;
}

bool card_files_covered_by(const struct card_files *files, uint64_t witness)
{
    for (size_t i = 0; i < files->all.count; i++) {
        const struct card_file *file = &files->all.items[i];
        if (file->health.is_reachable && file->newest_witness < witness)
            return false;
    }
    return true;
}

/* A card that is gone keeps its index, which another may have taken since. */
static int compare_files(const void *left, const void *right)
{
    const struct card_file *a = *(struct card_file *const *)left,
                           *b = *(struct card_file *const *)right;
    int order = compare64(field_number(description_of(a), "index"),
                          field_number(description_of(b), "index"));
    return order ? order : strcmp(a->uuid, b->uuid);
}

static void build_gpu(struct card_files *files, const struct card_file *file, struct gpu *gpu)
{
    const struct health *health = &file->health;
    description_read(description_of(file), &files->arena, gpu);
    gpu->uuid = arena_strdup(&files->arena, file->uuid);
    gpu->ailment = health->ailment;
    if (health->ailment)
        gpu->symptom = arena_printf(&files->arena, "%s%s", health->symptom,
                                    health->awaits_reset ? "; it needs a reset" : "");
    for (size_t i = 0; i < gpu->instance_count; i++)
        gpu->instances[i].ailing = health_marks(health, &gpu->instances[i]);
    for (size_t i = 0; i < files->machine.gpu_count; i++)
        gpu->link_scores[i] = file->link_scores[files->file_of_gpu[i] - files->all.items];
}

static void build_machine(struct card_files *files)
{
    arena_free(&files->arena);
    size_t count = files->all.count;
    files->machine = (struct machine){
        .driver_version = arena_strdup(&files->arena, text_or(files->driver_version, "")),
        .cuda_major = files->cuda_version / CUDA_MAJOR_UNIT,
        .cuda_minor = files->cuda_version % CUDA_MAJOR_UNIT / CUDA_MINOR_UNIT,
        .product = arena_strdup(&files->arena, files->product),
        .gpus = arena_alloc(&files->arena, count, sizeof(struct gpu)),
        .gpu_count = count,
    };
    for (size_t i = 0; i < count; i++)
        files->file_of_gpu[i] = &files->all.items[i];
    sort(files->file_of_gpu, count, sizeof *files->file_of_gpu, compare_files);
    for (size_t i = 0; i < count; i++)
        build_gpu(files, files->file_of_gpu[i], &files->machine.gpus[i]);
}

bool card_files_publish(struct card_files *files)
{
    uint64_t changes = files->changes;
    for (size_t i = 0; i < files->all.count; i++)
        changes += files->all.items[i].health.changes;
    bool has_changed = changes != files->changes_shown;
    files->changes_shown = changes;
    if (has_changed)
        build_machine(files);
    for (size_t i = 0; i < files->machine.gpu_count; i++) {
        struct card_file *file = files->file_of_gpu[i];
        if (!file->health.is_reachable && file->health.ailment)
            forget_readings(file);
        file->readings[READING_LAST_XID] = file->health.last_xid;
        memcpy(files->machine.gpus[i].readings, file->readings, sizeof file->readings);
    }
    return has_changed;
}

void card_files_free(struct card_files *files)
{
    for (size_t i = 0; i < files->all.count; i++) {
        free(files->all.items[i].uuid);
        free(files->all.items[i].description_text);
        document_free(&files->all.items[i].description);
    }
    VEC_FREE(&files->all);
    free(files->driver_version);
    free(files->product);
    arena_free(&files->arena);
}
