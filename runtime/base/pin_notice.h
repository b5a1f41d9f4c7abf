/* Tells whoever made a call that it has pinned the version that it will read. From then on a later
 * write cannot change its answer, so a queue need not keep that write waiting. */
#ifndef TRIVET_RUNTIME_BASE_PIN_NOTICE_H
#define TRIVET_RUNTIME_BASE_PIN_NOTICE_H

typedef void trivet_pin_listener(void *context);

/* Sets the listener for this thread's next notice. NULL clears it. */
void trivet_listen_for_pin(trivet_pin_listener *listener, void *context);

/* For a search, a score, an assignment that keeps no holds, or a save, once no argument can still
 * be refused. Hold no lock on the table or roster. */
void trivet_give_pin_notice(void);

#endif
