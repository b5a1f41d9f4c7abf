/* All of Trivet. base.h states the rules that every call follows. */
#ifndef TRIVET_TRIVET_H
#define TRIVET_TRIVET_H

#include <trivet/base.h>
#include <trivet/cancel.h>
#include <trivet/cosine.h>
#include <trivet/encoder.h>
#include <trivet/explanations.h>
#include <trivet/file_options.h>
#include <trivet/files.h>
#include <trivet/fitting.h>
#include <trivet/grid.h>
#include <trivet/holds.h>
#include <trivet/ids.h>
#include <trivet/json.h>
#include <trivet/matrix.h>
#include <trivet/memory.h>
#include <trivet/meter.h>
#include <trivet/model.h>
#include <trivet/probe.h>
#include <trivet/query.h>
#include <trivet/queue.h>
#include <trivet/roster.h>
#include <trivet/runtime.h>
#include <trivet/snapshot.h>
#include <trivet/stats.h>
#include <trivet/status.h>
#include <trivet/table.h>

#endif
