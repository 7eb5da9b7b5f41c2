/* What stands between a rehearsal's waiting lead and a node, found with the scheduler's trials. */
#pragma once

#include "sim/rehearsal.h"
#include "view/answer.h"

/* Fills in the nearest miss, or says that there is room. In a gang, it is that of the first pod for
 * which the others leave none. It takes away the room that is held for that gang. */
void obstacles_find_nearest(struct rehearsal *rehearsal, struct answer *answer);

/* Keys of bound pods whose end might let it run, likeliest first; in the rehearsal's arena. */
struct strings obstacles_list_pods(struct rehearsal *rehearsal, bool is_over_limit);
