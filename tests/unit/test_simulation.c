/*
 * Whole schedulers, their watches, writer, lease and fence included, against a simulated API
 * server: events in random orders, failed, lost and late writes, expired watches, crashes and
 * pauses. A seed replays exactly: ALLOT_SEED=17 runs that one with its log, and ALLOT_SEEDS=10000
 * runs more than usual.
 */
#include <inttypes.h>

#include "base/log.h"
#include "base/number.h"
#include "daemon/scheduler.h"
#include "dialect/kinds.h"
#include "support/fixture.h"
#include "support/gang_judge.h"
#include "support/network.h"
#include "support/plugin.h"
#include "support/recount.h"
#include "support/teams.h"
#include "support/tenants.h"
#include "support/test.h"

#define USUAL_SEEDS 20
#define STORMY_STEPS 10000
#define REPLICAS_MAX 2
#define LEASE_MS (3 * SECOND_MS)
#define LOCK_TIMEOUT_MS (5 * MINUTE_MS)
#define CALM_MS (2 * MINUTE_MS) /* Longer than any backoff, pause or stray write. */
#define CALM_STEP_MS 500
#define REPAIR_MS (20 * SECOND_MS)

static const char *scheduler_names[] = {"allot"};

enum users {
    ONLY_PODS,
    WITH_TEAMS,
};

struct replica {
    struct host host;
    struct scheduler scheduler;
    char *identity; /* NULL while it is down. */
    int64_t deadline_ms;
    uint64_t term;
};

struct world {
    uint64_t seed;
    struct rng rng;
    struct sched_options options;
    struct store store;
    struct network network;
    struct tenants tenants;
    struct replica replicas[REPLICAS_MAX];
    size_t replica_count; /* More than one elect a leader. */
    uint64_t epochs;
};

static void require(const struct world *world, bool holds, const char *otherwise)
{
    if (!holds)
        fail_msg("seed %" PRIu64 " at %" PRId64 " ms: %s", world->seed, world->network.now_ms,
                 otherwise);
}

static void start(struct world *world, struct replica *replica)
{
    replica->identity = text_printf("replica-%" PRIx64, rng_next(&world->rng));
    replica->deadline_ms = 0;
    replica->term = 0;
    const struct scheduler_options options = {
        .sched = world->options,
        .dialect = usual_dialect(),
        .watch_timeout_s = 20,
        .lock_timeout_ms = LOCK_TIMEOUT_MS,
        .leader_elect = world->replica_count > 1,
        .lease = {"default", "lease", replica->identity, .duration_ms = LEASE_MS},
    };
    host_init(&replica->host, &world->network);
    scheduler_init(&replica->scheduler, &replica->host.platform, &options);
}

static void kill_replica(struct world *world, struct replica *replica)
{
    if (!replica->identity)
        return;
    scheduler_free(&replica->scheduler);
    mem_replace(&replica->identity, NULL);
    /* Only a leader's fence can stop the late bind of a process that has died. */
    if (world->replica_count == 1)
        network_drop_strays(&world->network);
}

static void watch_leadership(struct world *world, struct replica *replica)
{
    const struct scheduler *scheduler = &replica->scheduler;
    struct network *network = &world->network;
    require(world, !replica->host.wrote || scheduler_leads(scheduler), "a standby has written");
    if (scheduler->term && scheduler->term != replica->term)
        replica->host.epoch = ++world->epochs;
    replica->term = scheduler->term;
    if (scheduler->fence.stage == FENCE_PASSED && replica->host.epoch > network->fenced_epoch)
        network->fenced_epoch = replica->host.epoch;
}

/* Ticks only when the real loop would, so that a missed deadline shows as a stall. */
static void run_replica(struct world *world, struct replica *replica)
{
    struct sched *sched = &replica->scheduler.sched;
    struct err err = {0};
    if (!replica->identity || replica->host.paused ||
        (!replica->host.heard && world->network.now_ms < replica->deadline_ms))
        return;
    replica->host.heard = replica->host.wrote = false;
    replica->host.clock_reads = 0;
    replica->deadline_ms = scheduler_tick(&replica->scheduler);
    watch_leadership(world, replica);
    require(world, recount_agrees(&sched->ledger, &err) && caches_agree(sched, &err), err.text);
    if (replica->scheduler.stop_stage == STOP_DONE)
        kill_replica(world, replica);
}

static void after_step(struct world *world)
{
    for (size_t i = 0; i < world->replica_count; i++)
        run_replica(world, &world->replicas[i]);
    require(world, !world->tenants.wronged, world->tenants.wrong.text);
    require(world, !world->network.late_bind, "a bind has got past a later leader's fence");
}

static void disturb(struct world *world, struct replica *replica)
{
    int64_t roll = rng_between(&world->rng, 0, 9);
    if (!replica->identity) {
        start(world, replica);
    } else if (replica->host.paused || roll < 2) {
        replica->host.paused = !replica->host.paused;
    } else if (roll < 4) {
        kill_replica(world, replica);
    } else if (roll < 6) {
        scheduler_stop(&replica->scheduler);
        replica->host.heard = true;
    } else if (roll < 8) {
        world->store.compacted = world->store.history.count;
    }
}

static void stormy_step(struct world *world)
{
    int64_t roll = rng_between(&world->rng, 0, 999);
    if (roll < 8)
        disturb(world, &world->replicas[rng_next(&world->rng) % world->replica_count]);
    else if (roll < 20)
        tenants_catch_up(&world->tenants);
    else if (roll < 35)
        plugin_serve(&world->store);
    else if (roll < 100)
        tenants_act(&world->tenants);
    else if (roll < 145 || !network_step(&world->network))
        world->network.now_ms += rng_between(&world->rng, 1, 150);
    after_step(world);
}

static void keep_calm(struct world *world)
{
    world->network.fault_percent = 0;
    for (int64_t end_ms = world->network.now_ms + CALM_MS; world->network.now_ms < end_ms;) {
        for (struct replica *replica = world->replicas;
             replica < world->replicas + world->replica_count; replica++) {
            replica->host.paused = false;
            if (!replica->identity)
                start(world, replica);
        }
        if (!network_step(&world->network)) {
            tenants_catch_up(&world->tenants);
            world->network.now_ms += CALM_STEP_MS;
        }
        after_step(world);
    }
}

static void load_afresh(struct world *world, struct sched *fresh)
{
    sched_init(fresh, world->options);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        json_t *objects =
            kind == KIND_COSCHEDULING_GROUP ? NULL : store_all(&world->store, kinds[kind].resource);
        for (void *at = json_object_iter(objects); at; at = json_object_iter_next(objects, at)) {
            char *text = json_to_text_new(json_incref(json_object_iter_value(at)));
            sched_put(fresh, decode(kind, "%s", text), 0);
            free(text);
        }
    }
}

static void require_same_objects(const struct world *world, const struct ledger *running,
                                 const struct ledger *fresh)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        require(world, running->objects[kind].count == fresh->objects[kind].count,
                "the view has too many or too few objects");
        MAP_FOR_EACH (entry, &fresh->objects[kind]) {
            const struct object *known = ledger_get(running, kind, entry->key);
            require(world, known && known->digest == ((struct object *)entry->value)->digest,
                    "the view has a stale object");
        }
    }
}

/* Of equal nodes, a newcomer may keep others for a gang, and so differ on the pods behind that. */
static void require_nothing_to_do(const struct world *world, struct sched *fresh, bool room_is_kept)
{
    struct intent intent;
    while (!(room_is_kept && fresh->pass.stand_ins.count) && sched_place_step(fresh, 0, &intent))
        require(world, intent.kind == INTENT_NONE, "a pod that fits still waits");
    while (!room_is_kept && sched_report_step(fresh, 0, &intent))
        require(world, intent.kind != INTENT_REPORT_WAIT, "a pod does not say why it waits");
    MAP_FOR_EACH (entry, &fresh->backlog.waiters)
        require(world, ((const struct waiter *)entry->value)->pod->shown_message,
                "a pod waits in silence");
}

/* A scheduler that starts now must see what the running ones do, and find nothing left to do. */
static void require_all_done(struct world *world)
{
    struct sched fresh;
    bool room_is_kept = false;
    load_afresh(world, &fresh);
    for (size_t i = 0; i < world->replica_count; i++) {
        const struct sched *running = &world->replicas[i].scheduler.sched;
        require_same_objects(world, &running->ledger, &fresh.ledger);
        require(world, !running->ledger.reserved.count, "a reservation has leaked");
        room_is_kept |= running->pass.stand_ins.count > 0;
        require(world,
                running->ledger.held.count == running->pass.stand_ins.count &&
                    !running->evictions.by_victim.count,
                "a hold or an eviction has leaked");
    }
    json_t *nodes = store_all(&world->store, "nodes");
    for (void *at = json_object_iter(nodes); at; at = json_object_iter_next(nodes, at))
        require(world, !lock_of(json_object_iter_value(at)), "a lock has leaked");
    const char *wrong = gangs_wrong_at_rest(&world->tenants);
    require(world, !wrong, wrong);
    require_nothing_to_do(world, &fresh, room_is_kept);
    sched_free(&fresh);
}

static void choose_options(struct world *world, enum users users)
{
    world->options = (struct sched_options){
        {scheduler_names, 1}, .preemption = true, .repair_ms = REPAIR_MS, .releases = true};
    if (users == ONLY_PODS)
        return;
    world->options.sharing.preempt = rng_between(&world->rng, 0, 2) > 0;
    world->options.sharing.reclaim = rng_between(&world->rng, 0, 2) > 0;
    world->options.sharing.only_deserved = !rng_between(&world->rng, 0, 3);
    teams_init(&world->tenants);
}

static struct deeds run_seed(uint64_t seed, size_t replica_count, enum users users)
{
    struct world *world = mem_alloc(1, sizeof *world);
    *world = (struct world){seed, {seed}, .replica_count = replica_count};
    store_init(&world->store);
    world->network = (struct network){&world->store, &world->rng,
                                      .fault_percent = rng_between(&world->rng, 0, 8)};
    tenants_init(&world->tenants, &world->store, &world->rng);
    choose_options(world, users);
    for (size_t i = 0; i < replica_count; i++)
        start(world, &world->replicas[i]);

    for (int step = 0; step < STORMY_STEPS; step++)
        stormy_step(world);
    keep_calm(world);
    require_all_done(world);
    size_t writes = world->store.writes;
    keep_calm(world);
    require(world, world->store.writes == writes,
            "an idle cluster sees writes, or evictions go round");

    struct deeds deeds = world->tenants.deeds;
    for (size_t i = 0; i < replica_count; i++)
        kill_replica(world, &world->replicas[i]);
    network_free(&world->network);
    tenants_disband(&world->tenants);
    store_free(&world->store);
    free(world);
    return deeds;
}

static void run_seeds(size_t replica_count, enum users users)
{
    int64_t first = 1;
    int64_t count = USUAL_SEEDS;
    text_to_int(getenv("ALLOT_SEEDS"), &count);
    bool replaying = text_to_int(getenv("ALLOT_SEED"), &first);
    log_configure(replaying ? LEVEL_DEBUG : LEVEL_OFF, LOG_AS_TEXT);
    struct deeds sum = {0};
    for (int64_t seed = first; seed < first + (replaying ? 1 : count); seed++) {
        struct deeds deeds = run_seed((uint64_t)seed, replica_count, users);
        sum.binds += deeds.binds;
        sum.binds_with_volumes += deeds.binds_with_volumes;
        sum.binds_with_locks += deeds.binds_with_locks;
        sum.binds_in_gangs += deeds.binds_in_gangs;
        sum.evictions_from_gangs += deeds.evictions_from_gangs;
        sum.evictions += deeds.evictions;
    }
    /* Faults so thick that nothing gets done would prove nothing. */
    if (replaying)
        return;
    assert_true(sum.binds >= 15 * count && sum.binds_with_locks >= 3 * count &&
                sum.evictions >= count);
    if (users == WITH_TEAMS)
        assert_true(sum.binds_in_gangs >= 5 * count && sum.evictions_from_gangs >= count);
    else
        assert_true(sum.binds_with_volumes >= count);
}

TEST(a_lone_scheduler_keeps_exact_books_under_faults)
{
    run_seeds(1, ONLY_PODS);
}

TEST(two_replicas_keep_exact_books_under_faults)
{
    run_seeds(REPLICAS_MAX, ONLY_PODS);
}

TEST(a_lone_scheduler_keeps_gangs_whole_and_queues_capped_under_faults)
{
    run_seeds(1, WITH_TEAMS);
}

TEST(two_replicas_keep_gangs_whole_and_queues_capped_under_faults)
{
    run_seeds(REPLICAS_MAX, WITH_TEAMS);
}

TEST(a_seed_replays_exactly)
{
    log_configure(LEVEL_OFF, LOG_AS_TEXT);
    for (uint64_t seed = 1; seed <= 3; seed++) {
        struct deeds first = run_seed(seed, REPLICAS_MAX, WITH_TEAMS);
        struct deeds again = run_seed(seed, REPLICAS_MAX, WITH_TEAMS);
        assert_memory_equal(&first, &again, sizeof first);
    }
}

TEST(the_recount_notices_a_planted_drift)
{
    struct sched sched;
    struct intent intent;
    struct err err;
    sched_init(&sched, (struct sched_options){0});
    sched_put(&sched, shared_node("n", "GPU-a,10,16000,100,T4,0,true:"), 0);
    sched_put(&sched, pod_with_limits("p", "nvidia.com/gpu: 1, nvidia.com/gpumem: 1000"), 0);
    assert_true(sched_place_step(&sched, 0, &intent));
    assert_true(recount_agrees(&sched.ledger, &err));
    intent.pod->node->booked[0].memory_mib--;
    assert_false(recount_agrees(&sched.ledger, &err));
    assert_contains(err.text, "GPU-a");
    sched_free(&sched);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lone_scheduler_keeps_exact_books_under_faults),
        cmocka_unit_test(two_replicas_keep_exact_books_under_faults),
        cmocka_unit_test(a_lone_scheduler_keeps_gangs_whole_and_queues_capped_under_faults),
        cmocka_unit_test(two_replicas_keep_gangs_whole_and_queues_capped_under_faults),
        cmocka_unit_test(a_seed_replays_exactly),
        cmocka_unit_test(the_recount_notices_a_planted_drift),
    };
    return RUN_TESTS(tests, argc, argv);
}
