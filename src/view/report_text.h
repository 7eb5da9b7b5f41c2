/* A report for the terminal: a map of every card, and why each waiting pod waits. */
#pragma once

#include "base/buf.h"
#include "view/report.h"

void report_text(const struct report *report, struct buf *out);
