/* The holds that assignment takes: their tokens, their leases, and lists of them.
 *
 * A hold with a lease ends when the roster's time reaches its expiry. No thread watches for that:
 * each call first ends the holds that are due. Times are in seconds. */
#ifndef TRIVET_HOLDS_H
#define TRIVET_HOLDS_H

#include <trivet/roster.h>

#ifdef __cplusplus
extern "C" {
#endif

/* In a renewal, for as long again as the hold's last lease. */
#define TRIVET_SAME_LEASE 0.0

typedef struct trivet_hold {
    size_t size;
    trivet_given_id task;  /* may be no id */
    const char *task_name; /* may be NULL */
    trivet_given_id agent;
    trivet_hold_token token; /* under 2^63. Default: TRIVET_NO_TOKEN, for a new one */
    double taken_at;         /* default: NaN, for now */
    double lease;            /* the length of its last lease; default: infinity */
    double expires_at;       /* default: NaN, for `lease` after `taken_at` */
    double age;              /* from `taken_at` to the listing, or to its expiry; never read */

    /* What a replay of the task gets. */
    float score;
    bool better_busy;
    const float *terms; /* as in trivet_results; those past `term_count` are 0 */
    size_t term_count;
    uint64_t filter; /* a fingerprint of the task's filter; default: 0, for not known */
} trivet_hold;

/* The library allocates it, and it may gain fields. */
typedef struct trivet_hold_list {
    size_t size; /* set by the library */
    size_t count;
    const trivet_hold *holds; /* of the library's release, so each is its `size` from the last */
    uint64_t missed;          /* expired holds that were dropped before they could be listed */
} trivet_hold_list;

TRIVET_API void trivet_hold_init(trivet_hold *hold, size_t size);

/* Frees the hold of each task whose token it has, and returns how many. Any other token is stale,
 * and does nothing. `out_released`, unless it is NULL, gets which. */
TRIVET_API size_t trivet_roster_release_tokens(trivet_roster *roster,
                                               const trivet_given_id *task_ids,
                                               const trivet_hold_token *tokens, size_t count,
                                               bool *out_released);

/* Makes the hold of each task whose token it has expire `lease` from now, and keep its token. A
 * hold that has expired cannot be renewed. `tokens` may be NULL, for whichever hold a task has.
 * `out_renewed`, unless it is NULL, gets which were. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_roster_renew(
    trivet_roster *roster, const trivet_given_id *task_ids, const trivet_hold_token *tokens,
    size_t count, double lease, bool *out_renewed, trivet_error *error);

/* Lists every hold, oldest first. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_roster_holds(trivet_roster *roster,
                                                             trivet_hold_list **out_list,
                                                             trivet_error *error);

/* Lists the holds that have expired since this was last called, in the order of their expiry. The
 * roster remembers at least the latest 4,096, or as many as it has had holds at once. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_roster_take_expired(trivet_roster *roster,
                                                                    trivet_hold_list **out_list,
                                                                    trivet_error *error);

/* NULL is ignored. */
TRIVET_API void trivet_hold_list_destroy(trivet_hold_list *list);

/* Puts holds back as a list gave them, all or none, even past an agent's capacity. An unknown agent
 * fails with TRIVET_ERROR_NOT_FOUND, and a task that has a hold with TRIVET_ERROR_EXISTS. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_roster_restore_holds(trivet_roster *roster,
                                                                     const trivet_hold *holds,
                                                                     size_t count,
                                                                     trivet_error *error);

/* Makes the caller the roster's clock: its time is `now` until this is called again, and is saved
 * with it. NaN goes back to the default, which is the system's time since 1970. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_roster_set_time(trivet_roster *roster, double now,
                                                                trivet_error *error);

TRIVET_API double trivet_roster_time(const trivet_roster *roster);

/* When the next hold expires, for setting a timer; or infinity. It takes no lock, and so ends no
 * hold: the time may have passed. */
TRIVET_API double trivet_roster_next_expiry(const trivet_roster *roster);

#ifdef __cplusplus
}
#endif

#endif
