/* A report for programs. Its keys are a public contract: add, but never change. */
#pragma once

#include "base/buf.h"
#include "view/report.h"

void report_json(const struct report *report, struct buf *out);
