#include "simulation/run.h"

#include "base/number.h"
#include "simulation/admins.h"
#include "simulation/audit.h"
#include "simulation/bind_judge.h"
#include "simulation/collector.h"
#include "simulation/daemon_sets.h"
#include "simulation/fleet_judge.h"
#include "simulation/gang_judge.h"
#include "simulation/job_judge.h"
#include "simulation/job_users.h"
#include "simulation/kubelet.h"
#include "simulation/nodes.h"
#include "simulation/plugin.h"
#include "simulation/teams.h"
#include "simulation/tenants.h"
#include "simulation/thaw.h"
#include "simulation/volumes.h"
#include "simulation/weather.h"

#define AFTERSHOCK_MS (12 * SECOND_MS)
#define QUIET_MS (75 * SECOND_MS) /* Longer than any backoff, silent watch or stray write. */
#define CALM_MOST_MS (10 * MINUTE_MS)
#define CALM_CHANGES_MOST 2000
#define REPAIR_MS (20 * SECOND_MS)
#define ACT_GAP_MOST_MS 600
#define CHORE_GAP_MOST_MS SECOND_MS
#define REPLICAS_MAX (2 * BY_OTHERS)

struct run {
    struct world world;
    struct api_server server;
    struct network network;
    struct weather weather;
    struct sched_options options;
    struct replica replicas[REPLICAS_MAX];
    size_t replica_count;
    struct appointment act, chores;
    int64_t chore_gap_ms;
    int changes; /* In this season, Leases aside. */

    struct bind_judge bind_judge;
    struct job_judge job_judge;
    struct upgrade_judge upgrade_judge;
    bool room_was_kept; /* For a gang, when the aftershock began. */
    struct map names;   /* All that objects have had. */
    uint64_t digest;
};

static void keep_record(struct run *run, const struct change *change)
{
    struct world *world = &run->world;
    const struct collection *collection = store_collection(&world->store, change->resource);
    const char *json = collection->history.items[collection->history.count - 1]->json;
    run->digest = text_hash(run->digest + (uint64_t)world->agenda.now_ms, json);
    world_trace(world, "%s%s %s", change->happening == REMOVED ? "gone from " : "",
                change->resource, json);
    if (change->happening != CREATED)
        return;
    world->counts[FAULT_REUSED_NAME] += map_get(&run->names, name_of(change->object)) != NULL;
    map_put(&run->names, name_of(change->object), change->object);
}

/* A new scheduler may keep other room for a gang than the last did, and so let some pod preempt. */
static void judge_harm(struct run *run, const struct change *change)
{
    if (run->room_was_kept && change->author == BY_SCHEDULER && run->bind_judge.nominated.count)
        run->world.is_untouched = false;
    else if (is_in_phase(change->object, "Running"))
        world_fail(&run->world, "%s is deleted after mere restarts", name_of(change->object));
}

static void on_change(void *context, const struct change *change)
{
    struct run *run = context;
    struct world *world = &run->world;
    if (change->happening != DOOMED) {
        keep_record(run, change);
        network_notify(&run->network, change->resource);
    } else if (world->is_untouched && text_equal(change->resource, "pods")) {
        judge_harm(run, change);
    }
    if (text_equal(change->resource, "leases"))
        return;
    if (++run->changes > CALM_CHANGES_MOST &&
        (world->season == SEASON_CALM || world->season == SEASON_THAW))
        world_fail(world, "writes do not cease");
    world->active_ms = world->agenda.now_ms;
    agenda_hasten(&world->agenda, &run->chores, world->agenda.now_ms + run->chore_gap_ms);
    bind_judge_observe(&run->bind_judge, change);
    job_judge_observe(&run->job_judge, change);
    if (world->cast >= CAST_FLEET)
        upgrade_judge_observe(&run->upgrade_judge, change);
}

/* What kubelets, plugins and Kubernetes' own controllers do, some time after each change. */
static void do_chores(struct appointment *chores)
{
    struct run *run = CONTAINER_OF(chores, struct run, chores);
    struct world *world = &run->world;
    run->chore_gap_ms = rng_between(&world->rng, 1, CHORE_GAP_MOST_MS);
    plugin_serve(&world->store);
    volumes_tend(&world->store);
    if (world->season == SEASON_THAW)
        thaw_end_work(world);
    kubelet_tend(world);
    teams_replace_lost_pods(world);
    if (world->cast >= CAST_JOBS)
        collect_garbage(&world->store);
    if (world->cast >= CAST_FLEET)
        daemon_sets_tend(world);
}

static void let_users_act(struct appointment *act)
{
    struct world *world = &CONTAINER_OF(act, struct run, act)->world;
    if (world->season != SEASON_STORM)
        return;
    if (world_one_in(world, 8))
        nodes_act(world);
    else if (world->cast >= CAST_FLEET && world_one_in(world, 8))
        admins_act(world);
    else if (world->cast >= CAST_JOBS && !world_one_in(world, 3))
        job_users_act(world);
    else if (world->cast >= CAST_TEAMS && world_one_in(world, 4))
        teams_act(world);
    else
        tenants_act(world);
    agenda_book(&world->agenda, act, world_within(world, ACT_GAP_MOST_MS));
}

static void add_role(struct run *run, enum author role)
{
    static const char *const names[BY_OTHERS][2] = {{"scheduler-a", "scheduler-b"},
                                                    {"controller-a", "controller-b"},
                                                    {"operator-a", "operator-b"}};
    static const int recount_periods[] = {1, 16, 16, 16, 64, 64, 64, 64};
    struct replica *pair = &run->replicas[run->replica_count];
    size_t count = world_one_in(&run->world, 3) ? 1 : 2;
    for (size_t i = 0; i < count; i++) {
        pair[i] =
            (struct replica){&run->network, names[role][i],
                             role,          count > 1 ? &pair[1 - i] : NULL,
                             &run->options, .recount_period = PICK(&run->world, recount_periods)};
        replica_start(&pair[i]);
    }
    run->replica_count += count;
}

static void set_scene(struct run *run)
{
    static const char *scheduler_names[] = {"allot"};
    struct world *world = &run->world;
    run->options = (struct sched_options){STRINGS_OF(scheduler_names), .preemption = true,
                                          .repair_ms = REPAIR_MS, .releases = true};
    nodes_init(world);
    volumes_init(&world->store);
    tenants_init(world);
    if (world->cast >= CAST_TEAMS) {
        run->options.sharing.preempt = !world_one_in(world, 3);
        run->options.sharing.reclaim = !world_one_in(world, 3);
        run->options.sharing.only_deserved = world_one_in(world, 4);
        teams_init(world);
    }
    add_role(run, BY_SCHEDULER);
    if (world->cast >= CAST_JOBS)
        add_role(run, BY_CONTROLLER);
    if (world->cast >= CAST_FLEET) {
        admins_init(world);
        add_role(run, BY_OPERATOR);
    }
    run->weather.replicas = run->replicas;
    run->weather.replica_count = run->replica_count;
    agenda_book(&world->agenda, &run->act, 0);
}

static void pass_time(struct world *world, int64_t end_ms)
{
    while (!world->has_failed && agenda_step(&world->agenda, end_ms))
        continue;
}

static void enter(struct run *run, enum season season)
{
    static const char *const names[] = {"the storm", "a calm", "the aftershock", "the thaw"};
    struct world *world = &run->world;
    world_trace(world, "%s begins", names[season]);
    world->season = season;
    run->changes = 0;
    world->active_ms = world->agenda.now_ms;
    agenda_book(&world->agenda, &run->chores, 0);
}

static void storm(struct run *run, enum season season, int64_t duration_ms)
{
    if (run->world.has_failed)
        return;
    enter(run, season);
    weather_break(&run->weather);
    pass_time(&run->world, run->world.agenda.now_ms + duration_ms);
    weather_clear(&run->weather);
}

static bool is_at_rest(struct run *run, struct err *err)
{
    struct world *world = &run->world;
    if (world->agenda.now_ms < world->active_ms + QUIET_MS)
        return err_set(err, "writes do not cease");
    return audit_replicas(world, run->replicas, run->replica_count, err) &&
           binds_are_complete(&run->bind_judge, err) && gangs_are_in_order(&world->store, err) &&
           jobs_are_in_order(&run->job_judge, err) &&
           (world->season != SEASON_THAW || thaw_is_complete(&world->store, err)) &&
           (world->cast < CAST_FLEET || fleet_is_in_order(&run->upgrade_judge, err));
}

static void await_rest(struct run *run)
{
    struct world *world = &run->world;
    int64_t limit_ms = world->agenda.now_ms + CALM_MOST_MS;
    struct err err;
    while (!world->has_failed && !is_at_rest(run, &err)) {
        int64_t quiet_ms = world->active_ms + QUIET_MS;
        if (world->agenda.now_ms >= limit_ms)
            world_fail(world, "long after the last fault, %s", err.text);
        pass_time(world,
                  world->agenda.now_ms < quiet_ms ? quiet_ms : world->agenda.now_ms + QUIET_MS);
    }
}

static void calm(struct run *run)
{
    enter(run, SEASON_CALM);
    await_rest(run);
}

/* An operator may rightly keep nodes closed for good. */
static void thaw(struct run *run)
{
    if (run->world.has_failed || run->world.cast >= CAST_FLEET)
        return;
    run->world.is_untouched = false;
    enter(run, SEASON_THAW);
    thaw_begin(&run->world);
    await_rest(run);
}

static void clear_scene(struct run *run)
{
    for (size_t i = 0; i < run->replica_count; i++)
        replica_free(&run->replicas[i]);
    for (enum author role = 0; role < BY_OTHERS; role++)
        network_drop_strays(&run->network, role);
    CHECK(!run->network.calls.count); /* Each owner cancels its own. */
    bind_judge_free(&run->bind_judge);
    job_judge_free(&run->job_judge);
    upgrade_judge_free(&run->upgrade_judge);
    map_free(&run->names);
    api_server_free(&run->server);
    store_free(&run->world.store);
    agenda_free(&run->world.agenda);
}

struct outcome run_seed(uint64_t seed, bool is_traced)
{
    static const int64_t storms_s[] = {20, 30, 30, 45, 90};
    struct run *run = mem_alloc(1, sizeof *run);
    struct world *world = &run->world;
    *world = (struct world){(enum cast)(seed % CAST_COUNT), .rng = {seed},
                            .store = {on_change, run, .author = BY_OTHERS}, .is_traced = is_traced};
    agenda_init(&world->agenda);
    run->server.world = world;
    run->network = (struct network){world, .server = &run->server};
    run->weather.network = &run->network;
    run->bind_judge.world = run->job_judge.world = run->upgrade_judge.world = world;
    run->act.keep = let_users_act;
    run->chores.keep = do_chores;

    set_scene(run);
    storm(run, SEASON_STORM, PICK(world, storms_s) * SECOND_MS);
    calm(run);
    world->is_untouched = true;
    run->room_was_kept = replicas_keep_room(run->replicas, run->replica_count);
    map_free(&run->bind_judge.nominated);
    storm(run, SEASON_AFTERSHOCK, AFTERSHOCK_MS);
    calm(run);
    thaw(run);

    struct outcome outcome = {world->has_failed, world->failure, .digest = run->digest};
    for (enum occurrence occurrence = 0; occurrence < OCCURRENCE_COUNT; occurrence++)
        outcome.counts[occurrence] = world->counts[occurrence];
    clear_scene(run);
    free(run);
    return outcome;
}
