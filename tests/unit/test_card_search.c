/* The search for cards, against trying every assignment. */
#include <inttypes.h>

#include "base/number.h"
#include "base/rng.h"
#include "sched/node_fit.h"
#include "support/test.h"

#define CASES 60000
#define CARDS_MAX 4
#define REQUESTS_MAX 5

static const struct family family = {"family", "example.com/card", .memory_unit = "MiB"};

struct puzzle {
    struct card cards[CARDS_MAX];
    struct share booked[CARDS_MAX], held[CARDS_MAX];
    struct card_request requests[REQUESTS_MAX];
    struct node_spec spec;
    struct node node;
    struct shape shape;
    struct share quota;
};

/* Few distinct values, so that equal cards and exact fits are common. */
static void make_node(struct puzzle *puzzle, struct rng *rng)
{
    size_t count = (size_t)rng_between(rng, 1, CARDS_MAX);
    for (size_t i = 0; i < count; i++) {
        struct card *card = &puzzle->cards[i];
        *card = (struct card){&family, "id", "type", "mode", .numa = rng_between(rng, 0, 1)};
        card->healthy = rng_between(rng, 0, 15) > 0;
        card->capacity.slots = rng_between(rng, 2, 4);
        card->capacity.memory_mib = 2 * rng_between(rng, 4, 5);
        card->capacity.cores = rng_between(rng, 0, 7) ? 100 : 200;
        if (!rng_between(rng, 0, 3))
            puzzle->booked[i] = (struct share){1, 2, 50 * rng_between(rng, 0, 2)};
    }
    puzzle->spec = (struct node_spec){.cards = puzzle->cards, .card_count = count};
    puzzle->node =
        (struct node){.spec = &puzzle->spec, .booked = puzzle->booked, .held = puzzle->held};
}

static void make_pod(struct puzzle *puzzle, struct rng *rng)
{
    static const int64_t cores[] = {0, 0, 0, 0, 50, 50, 100};
    size_t count = (size_t)rng_between(rng, 1, REQUESTS_MAX);
    for (size_t i = 0; i < count; i++) {
        struct card_request *request = &puzzle->requests[i];
        request->role = i + 1 < count && !rng_between(rng, 0, 4) ? ROLE_INIT : ROLE_LASTING;
        request->count = rng_between(rng, 0, 4) ? 1 : 2;
        request->memory_mib = rng_between(rng, 0, 6);
        request->memory_percent = request->memory_mib ? 0 : 50;
        request->cores = cores[rng_next(rng) % COUNT_OF(cores)];
    }
    puzzle->shape.family = &family;
    puzzle->shape.cards = (struct card_requests){puzzle->requests, count};
    puzzle->shape.card_filter.same_numa = !rng_between(rng, 0, 3);
    puzzle->shape.card_filter.unshared = !rng_between(rng, 0, 9);
    puzzle->shape.card_preference.policy = (enum policy)rng_between(rng, 0, POLICY_SPREAD);
    puzzle->shape.card_preference.weights = (struct share){1, 1, 1};
    puzzle->quota = NO_QUOTA;
    if (!rng_between(rng, 0, 3))
        puzzle->quota.memory_mib = rng_between(rng, 5, 20);
}

/* Judges one card at the moment when one container starts, and raises `*peak_mib`. */
static bool holds_at(const struct puzzle *puzzle, const card_set *sets, size_t index, size_t moment,
                     int64_t *peak_mib)
{
    const struct card *card = &puzzle->cards[index];
    struct share use = puzzle->booked[index];
    bool wanted_alone = false;
    for (size_t i = 0; i <= moment; i++) {
        const struct card_request *request = &puzzle->requests[i];
        if (!set_has(sets[i], index) || (i < moment && request->role == ROLE_INIT))
            continue;
        int64_t mib = request->memory_mib ? request->memory_mib : card->capacity.memory_mib / 2;
        use = share_add(use, (struct share){1, mib, request->cores});
        wanted_alone |= puzzle->shape.card_filter.unshared ||
                        (request->cores == 100 && card->capacity.cores == 100);
    }
    *peak_mib = max64(*peak_mib, use.memory_mib - puzzle->booked[index].memory_mib);
    return card->healthy && puzzle->booked[index].cores < card->capacity.cores &&
           use.slots <= (wanted_alone ? 1 : card->capacity.slots) &&
           use.memory_mib <= card->capacity.memory_mib && use.cores <= card->capacity.cores;
}

static bool is_valid(const struct puzzle *puzzle, const card_set *sets)
{
    int64_t total_mib = 0;
    for (size_t card = 0; card < puzzle->spec.card_count; card++) {
        int64_t peak_mib = 0;
        for (size_t i = 0; i < puzzle->shape.cards.count; i++) {
            if (set_size(sets[i]) != puzzle->requests[i].count)
                return false;
            if (!set_has(sets[i], card))
                continue;
            bool split = puzzle->cards[__builtin_ctzll(sets[i])].numa != puzzle->cards[card].numa;
            if ((split && puzzle->shape.card_filter.same_numa) ||
                !holds_at(puzzle, sets, card, i, &peak_mib))
                return false;
        }
        total_mib += peak_mib;
    }
    return total_mib <= puzzle->quota.memory_mib;
}

static bool any_is_valid(const struct puzzle *puzzle, card_set *sets, size_t request)
{
    if (request == puzzle->shape.cards.count)
        return is_valid(puzzle, sets);
    for (sets[request] = 1; sets[request] < set_of(puzzle->spec.card_count); sets[request]++) {
        if (set_size(sets[request]) == puzzle->requests[request].count &&
            any_is_valid(puzzle, sets, request + 1))
            return true;
    }
    return false;
}

TEST(the_search_finds_an_assignment_exactly_when_one_exists)
{
    size_t solved = 0;
    for (uint64_t seed = 0; seed < CASES; seed++) {
        struct rng rng = {seed};
        struct puzzle puzzle = {0};
        make_node(&puzzle, &rng);
        make_pod(&puzzle, &rng);
        struct effort effort = FULL_EFFORT;
        struct card_choice choice;
        struct miss miss;
        card_set sets[REQUESTS_MAX];
        bool found =
            card_search(&puzzle.shape, &puzzle.node, puzzle.quota, &effort, &choice, &miss);
        if (found ? !is_valid(&puzzle, choice.cards) : any_is_valid(&puzzle, sets, 0))
            fail_msg("seed %" PRIu64 ": %s", seed, found ? "a wrong answer" : "a missed one");
        solved += found;
    }
    assert_in_range(solved, CASES / 4, CASES * 3 / 4);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_search_finds_an_assignment_exactly_when_one_exists),
    };
    return RUN_TESTS(tests, argc, argv);
}
