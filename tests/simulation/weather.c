#include "simulation/weather.h"

#include "base/number.h"

#define SKEW_MOST_MS MINUTE_MS
#define OUTAGE_MOST_MS (10 * SECOND_MS)
#define PARTITION_MOST_MS (20 * SECOND_MS)
#define AFTERSHOCK_GAP_MOST_MS (6 * SECOND_MS)

static void compact(struct network *network)
{
    world_trace(network->world, "compaction");
    network->server->compacted = network->world->store.version;
}

/* A server that restarts has lost its history too. */
static void restart_server(struct network *network)
{
    world_note(network->world, FAULT_OUTAGE, "the API server");
    network_go_down(network, world_within(network->world, OUTAGE_MOST_MS));
    compact(network);
}

static void cut_off(struct world *world, struct replica *replica)
{
    world_note(world, FAULT_PARTITION, replica->name);
    replica->host.cut_off_until_ms = world_within(world, PARTITION_MOST_MS);
}

static void strike(struct appointment *blow)
{
    struct weather *weather = CONTAINER_OF(blow, struct weather, blow);
    struct world *world = weather->network->world;
    struct replica *replica = &weather->replicas[world_pick(world, (int)weather->replica_count)];
    int roll = world_pick(world, 20);
    if (roll < 5)
        replica_kill(replica);
    else if (roll < 8)
        replica_stop(replica);
    else if (roll < 11)
        replica_pause(replica);
    else if (roll < 13)
        cut_off(world, replica);
    else if (roll < 15)
        replica_set_clock(replica, rng_between(&world->rng, -SKEW_MOST_MS, SKEW_MOST_MS));
    else if (roll < 19)
        compact(weather->network);
    else
        restart_server(weather->network);
    agenda_book(&world->agenda, blow, world_within(world, weather->gap_most_ms));
}

/* What is decided from two kinds must be right whichever of them is the staler. */
static void slow_one_kind(struct network *network)
{
    static const char *const resources[] = {
        "pods", "nodes",      "persistentvolumeclaims", "podgroups",       "queues",
        "jobs", "daemonsets", "controllerrevisions",    "clusterpolicies",
    };
    static const int in_cast[CAST_COUNT] = {3, 5, 6, COUNT_OF(resources)}; /* The first so many. */
    network->slow_resource = resources[world_pick(network->world, in_cast[network->world->cast])];
    world_note(network->world, FAULT_SLOW_KIND, network->slow_resource);
}

void weather_break(struct weather *weather)
{
    static const int64_t latencies_ms[] = {5, 30, 100, 250};
    static const int fault_permilles[] = {0, 5, 10, 20, 40, 80};
    static const int mishap_permilles[] = {0, 3, 10};
    static const int64_t gaps_ms[] = {6 * SECOND_MS, 15 * SECOND_MS, 40 * SECOND_MS};
    struct network *network = weather->network;
    struct world *world = network->world;
    network->latency_ms = PICK(world, latencies_ms);
    network->fault_permille = PICK(world, fault_permilles);
    if (world_one_in(world, 2))
        slow_one_kind(network);
    for (size_t i = 0; i < weather->replica_count; i++)
        weather->replicas[i].mishap_permille = PICK(world, mishap_permilles);
    weather->gap_most_ms =
        world->season == SEASON_STORM ? PICK(world, gaps_ms) : AFTERSHOCK_GAP_MOST_MS;
    weather->blow.keep = strike;
    agenda_book(&world->agenda, &weather->blow, world_within(world, weather->gap_most_ms));
}

void weather_clear(struct weather *weather)
{
    agenda_cancel(&weather->network->world->agenda, &weather->blow);
    weather->network->fault_permille = 0;
    weather->network->slow_resource = NULL;
    for (size_t i = 0; i < weather->replica_count; i++) {
        weather->replicas[i].mishap_permille = 0;
        replica_set_clock(&weather->replicas[i], 0);
    }
}
