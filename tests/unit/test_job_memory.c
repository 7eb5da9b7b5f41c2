/* The text that a Job keeps in its status. Clusters hold it, so these samples must always parse. */
#include "base/json.h"
#include "base/number.h"
#include "control/job_memory.h"
#include "support/test.h"

#define SLOTS 6

static struct task tasks[] = {{.name = "master", .replicas = 1},
                              {.name = "worker", .replicas = SLOTS - 1, .first_slot = 1}};
static const struct job job = {.tasks = tasks, .task_count = COUNT_OF(tasks), .slot_count = SLOTS};

static const char everything[] =
    "{\"format\":1,\"command\":\"c-1\",\"pods\":{\"master\":\"1S\",\"worker\":\"2L1E1F1D\"},"
    "\"timers\":[{\"event\":\"PodFailed\",\"task\":\"worker\",\"index\":3,"
    "\"action\":\"RestartPod\",\"due\":1800000000000},"
    "{\"event\":\"Unknown\",\"index\":0,\"action\":\"AbortJob\",\"due\":1800000000001}],"
    "\"groupDoomed\":true,\"groupUnknown\":true,\"rejections\":2,\"pauseUntil\":1800000000002}";

struct reading {
    struct arena arena;
    struct job_memory memory;
    bool ok;
    char slots[SLOTS + 1];
};

static struct reading read_memory(const char *text)
{
    struct reading reading = {0};
    reading.ok = job_memory_parse(&reading.memory, &job, text, &reading.arena);
    for (size_t slot = 0; slot < SLOTS; slot++)
        reading.slots[slot] = (char)reading.memory.slots[slot];
    return reading;
}

static void reading_free(struct reading *reading)
{
    job_memory_free(&reading->memory);
    arena_free(&reading->arena);
}

TEST(format_1_is_read)
{
    struct reading reading = read_memory(everything);
    const struct job_memory *memory = &reading.memory;
    assert_true(reading.ok);
    assert_string_equal(reading.slots, "SLLEFD");
    assert_string_equal(memory->command_uid, "c-1");
    assert_true(memory->group_is_doomed && memory->group_was_unknown);
    assert_int_equal(memory->rejections, 2);
    assert_int_equal(memory->pause_until_unix_ms, 1800000000002);
    assert_int_equal(memory->timers.count, 2);
    const struct incident *timers = memory->timers.items;
    assert_true(timers[0].event == EVENT_POD_FAILED && timers[0].action == ACTION_RESTART_POD);
    assert_true(timers[0].task == &tasks[1] && timers[0].index == 3);
    assert_int_equal(timers[0].due_unix_ms, 1800000000000);
    assert_true(timers[1].event == EVENT_UNKNOWN && !timers[1].task);
    reading_free(&reading);
}

/* Or an upgrade would write to every Job. */
TEST(what_is_read_is_written_the_same)
{
    static const char *const samples[] = {everything, "{\"format\":1}",
                                          "{\"format\":1,\"pods\":{\"worker\":\"1E2L\"}}"};
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        struct reading reading = read_memory(samples[i]);
        json_t *written = job_memory_format(&reading.memory, &job);
        assert_string_equal(json_string_value(written), samples[i]);
        json_decref(written);
        reading_free(&reading);
    }
}

TEST(what_the_spec_no_longer_has_is_dropped)
{
    struct reading reading = read_memory(
        "{\"format\":1,\"pods\":{\"master\":\"9000000000000S1F\",\"gone\":\"2L\"},\"later\":[1],"
        "\"timers\":[{\"event\":\"PodFailed\",\"task\":\"gone\",\"action\":\"AbortJob\"},"
        "{\"event\":\"PodFailed\",\"task\":\"master\",\"index\":1,\"action\":\"AbortJob\"}]}");
    assert_true(reading.ok);
    assert_string_equal(reading.slots, "SEEEEE");
    assert_int_equal(reading.memory.timers.count, 0);
    reading_free(&reading);
}

TEST(garbage_is_refused_whole)
{
    static const char *const samples[] = {
        NULL,
        "",
        "[1]",
        "{\"format\":1,\"pods\":{\"master\":\"1L\"}",
        "{\"format\":2,\"pods\":{\"master\":\"1L\"}}",
        "{\"format\":1,\"pods\":\"1L\"}",
        "{\"format\":1,\"pods\":{\"master\":\"1L\",\"worker\":\"2X\"}}",
        "{\"format\":1,\"pods\":{\"worker\":\"1L2\"}}",
        "{\"format\":1,\"pods\":{\"worker\":\"-1L\"}}",
        "{\"format\":1,\"pods\":{\"worker\":\"L\"}}",
        "{\"format\":1,\"pods\":{\"worker\":[]}}",
        "{\"format\":1,\"pods\":{\"master\":\"1L\"},\"rejections\":-1}",
        "{\"format\":1,\"timers\":[{\"event\":\"Unknown\",\"action\":\"Dance\"}]}",
        "{\"format\":1,\"timers\":[{\"event\":\"Unknown\"}]}",
        "{\"format\":1,\"timers\":[{\"event\":\"Unknown\",\"action\":\"AbortJob\"},7]}",
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        struct reading reading = read_memory(samples[i]);
        if (reading.ok)
            fail_msg("%s was taken", samples[i]);
        assert_string_equal(reading.slots, "EEEEEE");
        assert_int_equal(reading.memory.timers.count, 0);
        reading_free(&reading);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(format_1_is_read),
        cmocka_unit_test(what_is_read_is_written_the_same),
        cmocka_unit_test(what_the_spec_no_longer_has_is_dropped),
        cmocka_unit_test(garbage_is_refused_whole),
    };
    return RUN_TESTS(tests, argc, argv);
}
