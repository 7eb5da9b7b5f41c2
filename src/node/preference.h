/* Advice to the kubelet on which ids to take. Each answer is made in the arena. */
#pragma once

#include "node/seats.h"

/* Ids of the granted cards, so that the kubelet's books and health agree with the truth. */
Kubelet__Choice *preference_for_seats(const struct offer *offer, const Kubelet__Menu *menu,
                                      struct seats seats, struct arena *arena);

/* Distinct cards that are well linked; of equals, the least used, or with packing the most. */
Kubelet__Choice *preference_for_picks(const struct catalog *catalog, const struct offer *offer,
                                      const Kubelet__Menu *menu, struct arena *arena);
