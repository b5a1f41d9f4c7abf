#ifndef TRIVET_STATS_H
#define TRIVET_STATS_H

#include <trivet/runtime.h>

#endif
