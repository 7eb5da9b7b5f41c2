/* What the simulation demands of GPU nodes and operands at rest, with none of the operator's code.
 */
#pragma once

#include "simulation/upgrade_judge.h"

bool fleet_is_in_order(const struct upgrade_judge *judge, struct err *err);
