#include "simulation/replica.h"

#include <inttypes.h>

#include "base/number.h"
#include "operator/blueprint.h"
#include "operator/settings.h"
#include "simulation/admins.h"
#include "support/fixture.h"
#include "support/recount.h"

#define LEASE_MS (9 * SECOND_MS)
#define WATCH_TIMEOUT_S 60
#define LOCK_TIMEOUT_MS HOUR_MS /* Longer than a run, so that no expiry hides a leak. */
#define DOWN_MOST_MS (8 * SECOND_MS)
#define PAUSE_MOST_MS (2 * LEASE_MS)
#define QUEUE_DEPTH_MOST 5
#define TURNS_WITHOUT_REST_MAX 1000

static struct world *world_of(const struct replica *replica)
{
    return replica->network->world;
}

static struct lease_options lease_of(const struct replica *replica, const char *name)
{
    return (struct lease_options){"default", name, replica->identity, .duration_ms = LEASE_MS};
}

static void init_scheduler(struct replica *replica)
{
    const struct scheduler_options options = {
        .sched = *replica->options,
        .dialect = usual_dialect(),
        .watch_timeout_s = WATCH_TIMEOUT_S,
        .lock_timeout_ms = LOCK_TIMEOUT_MS,
        .leader_elect = replica->rival != NULL,
        .lease = lease_of(replica, "scheduler"),
    };
    scheduler_init(&replica->scheduler, &replica->host.platform, &options);
}

static char *no_variable(const char *name)
{
    (void)name;
    return NULL;
}

/* The templates are read once for all seeds. */
static const struct operand_settings *operand_settings(void)
{
    static struct operand_settings settings = {OPERANDS_NAMESPACE, "allot",
                                               .variable = no_variable};
    if (!settings.blueprint)
        settings.blueprint = blueprint_load();
    return &settings;
}

static void init_controller(struct replica *replica)
{
    bool is_operator = replica->role == BY_OPERATOR;
    const struct controller_options options = {
        .settings = {.scheduler_name = "allot",
                     .queue_depth_max = QUEUE_DEPTH_MOST,
                     .operands = is_operator ? operand_settings() : NULL},
        .watch_timeout_s = WATCH_TIMEOUT_S,
        .leader_elect = replica->rival != NULL,
        .lease = lease_of(replica, is_operator ? "operator" : "controller"),
        .charter = is_operator ? &operator_charter : &job_charter,
        .local_ns = OPERANDS_NAMESPACE,
    };
    controller_init(&replica->controller, &replica->host.platform, &options);
}

bool replica_leads(const struct replica *replica)
{
    if (!replica->identity)
        return false;
    return replica->role == BY_SCHEDULER ? scheduler_leads(&replica->scheduler)
                                         : controller_leads(&replica->controller);
}

void replica_free(struct replica *replica)
{
    agenda_cancel(&world_of(replica)->agenda, &replica->host.turn);
    if (replica->identity && replica->role == BY_SCHEDULER)
        scheduler_free(&replica->scheduler);
    else if (replica->identity)
        controller_free(&replica->controller);
    mem_replace(&replica->identity, NULL);
}

static void end_life(struct replica *replica)
{
    struct world *world = world_of(replica);
    replica_free(replica);
    /* Only a leader's fence can stop the late bind of a process that has died. */
    if (replica->role == BY_SCHEDULER && !replica->rival)
        network_drop_strays(replica->network, BY_SCHEDULER);
    agenda_book(&world->agenda, &replica->host.turn, world_within(world, DOWN_MOST_MS));
}

void replica_kill(struct replica *replica)
{
    if (!replica->identity)
        return;
    world_note(world_of(replica), FAULT_CRASH, replica->name);
    end_life(replica);
}

void replica_stop(struct replica *replica)
{
    struct world *world = world_of(replica);
    if (!replica->identity || world->agenda.now_ms < replica->host.paused_until_ms)
        return;
    world_note(world, FAULT_STOP, replica->name);
    if (replica->role == BY_SCHEDULER)
        scheduler_stop(&replica->scheduler);
    else
        controller_stop(&replica->controller);
    agenda_book(&world->agenda, &replica->host.turn, 0);
}

void replica_pause(struct replica *replica)
{
    if (!replica->identity)
        return;
    world_note(world_of(replica), FAULT_PAUSE, replica->name);
    replica->host.paused_until_ms = world_within(world_of(replica), PAUSE_MOST_MS);
}

void replica_set_clock(struct replica *replica, int64_t skew_ms)
{
    if (replica->host.skew_ms != skew_ms)
        world_note(world_of(replica), FAULT_CLOCK_JUMP, replica->name);
    replica->host.skew_ms = skew_ms;
}

static void check_leadership(struct replica *replica, uint64_t term)
{
    struct world *world = world_of(replica);
    if (replica->host.has_written && !replica_leads(replica))
        world_fail(world, "%s has written as a standby", replica->name);
    if (replica->rival && replica_leads(replica) && replica_leads(replica->rival))
        world_fail(world, "%s and its rival both lead", replica->name);
    if (term && term != replica->term) {
        world_note(world, DONE_TERM, replica->name);
        replica->host.epoch = (uint64_t)world->counts[DONE_TERM];
    }
    replica->term = term;
}

static void check_books(struct replica *replica)
{
    struct sched *sched = &replica->scheduler.sched;
    struct err err;
    replica->turns_unchecked += replica->host.has_news || replica->host.has_written;
    if (replica->turns_unchecked < replica->recount_period)
        return;
    replica->turns_unchecked = 0;
    if (!recount_agrees(&sched->ledger, &err) || !caches_agree(sched, &err))
        world_fail(world_of(replica), "in %s, %s", replica->name, err.text);
}

/* Each returns its next deadline, and says whether it has stopped. */
static int64_t tick_scheduler(struct replica *replica, bool *has_stopped)
{
    struct scheduler *scheduler = &replica->scheduler;
    struct network *network = replica->network;
    int64_t deadline_ms = scheduler_tick(scheduler);
    check_leadership(replica, scheduler->term);
    check_books(replica);
    if (scheduler->fence.stage == FENCE_PASSED && replica->host.epoch > network->fenced_epoch)
        network_test_fence(network, replica->host.epoch);
    network->world->caps_are_hidden |=
        scheduler->feeds[KIND_QUEUE].watch.denied || scheduler->feeds[KIND_POD_GROUP].watch.denied;
    *has_stopped = scheduler->stop_stage == STOP_DONE;
    return deadline_ms;
}

static int64_t tick_controller(struct replica *replica, bool *has_stopped)
{
    int64_t deadline_ms = controller_tick(&replica->controller);
    check_leadership(replica, replica->controller.term);
    *has_stopped = replica->controller.has_stopped;
    return deadline_ms;
}

/* As the real loop does, so that a deadline that is left out shows as a stall. */
static void sleep_until(struct replica *replica, int64_t deadline_ms)
{
    struct world *world = world_of(replica);
    int64_t due_ms = add64(deadline_ms, -replica->host.uptime_ms);
    replica->turns_without_rest =
        due_ms <= world->agenda.now_ms ? replica->turns_without_rest + 1 : 0;
    if (replica->turns_without_rest > TURNS_WITHOUT_REST_MAX)
        world_fail(world, "%s spins", replica->name);
    agenda_book(&world->agenda, &replica->host.turn, due_ms);
}

/* A death or a pause does most harm while writes are on their way. */
static void risk_mishap(struct replica *replica)
{
    struct world *world = world_of(replica);
    if (!replica->host.has_written || world_pick(world, 1000) >= replica->mishap_permille)
        return;
    if (world_one_in(world, 2))
        replica_kill(replica);
    else
        replica_pause(replica);
}

static void tick(struct replica *replica)
{
    struct host *host = &replica->host;
    bool has_stopped;
    host->clock_reads = 0;
    if (replica->rival)
        replica->rival->host.clock_reads = 0;
    sleep_until(replica, replica->role == BY_SCHEDULER ? tick_scheduler(replica, &has_stopped)
                                                       : tick_controller(replica, &has_stopped));
    if (has_stopped)
        end_life(replica);
    else
        risk_mishap(replica);
    host->has_news = host->has_written = false;
}

static void take_turn(struct appointment *turn)
{
    struct replica *replica = CONTAINER_OF(turn, struct replica, host.turn);
    struct agenda *agenda = &world_of(replica)->agenda;
    if (!replica->identity)
        replica_start(replica);
    else if (agenda->now_ms < replica->host.paused_until_ms)
        agenda_book(agenda, turn, replica->host.paused_until_ms);
    else
        tick(replica);
}

void replica_start(struct replica *replica)
{
    struct world *world = world_of(replica);
    world_trace(world, "%s starts", replica->name);
    replica->identity = text_printf("%s-%" PRId64, replica->name, world->agenda.now_ms);
    replica->term = 0;
    replica->host.name = replica->name;
    replica->host.author = replica->role;
    replica->host.turn.keep = take_turn;
    host_connect(&replica->host, replica->network);
    if (replica->role == BY_SCHEDULER)
        init_scheduler(replica);
    else
        init_controller(replica);
    agenda_book(&world->agenda, &replica->host.turn, 0);
}
