#ifndef TRIVET_QUEUE_H
#define TRIVET_QUEUE_H

#include <trivet/runtime.h>

#endif
