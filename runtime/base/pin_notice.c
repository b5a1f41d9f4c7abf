#include "runtime/base/pin_notice.h"

#include <stddef.h>

static _Thread_local struct {
    trivet_pin_listener *listener;
    void *context;
} own;

void trivet_listen_for_pin(trivet_pin_listener *listener, void *context) {
    own.listener = listener;
    own.context = context;
}

void trivet_give_pin_notice(void) {
    trivet_pin_listener *listener = own.listener;
    own.listener = NULL;
    if (listener) listener(own.context);
}
