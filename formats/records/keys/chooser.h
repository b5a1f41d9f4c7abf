/* The state of a choice of keys, and the steps that the rules for each role are made of. Functions
 * that choose return false after a refusal. */
#ifndef TRIVET_FORMATS_RECORDS_KEYS_CHOOSER_H
#define TRIVET_FORMATS_RECORDS_KEYS_CHOOSER_H

#include "formats/io/key_option.h"
#include "formats/records/keys/keys.h"

typedef struct trivet_chooser {
    trivet_json_reader *reader;
    const trivet_read_request *request;
    trivet_adapter *adapter;
    const trivet_field *fields;
    size_t count;
    const trivet_field *chosen[TRIVET_ROLE_COUNT];
    bool is_named[TRIVET_ROLE_COUNT];
    bool has_no_ids; /* by the user's choice */
    bool is_catalogue;
    bool gives_skills[TRIVET_MOST_FIELDS]; /* in a catalogue, for each field */
    /* The records are not in Trivet's own format, in which a key that it does not know, or "name",
     * is never the id. */
    bool is_foreign;
} trivet_chooser;

typedef bool trivet_field_test(const trivet_chooser *work, const trivet_field *field);

/* What to do when several fields could play a role. */
typedef enum trivet_doubt { TRIVET_REFUSE_DOUBT, TRIVET_LEAVE_DOUBT } trivet_doubt;

/* What messages call the role, such as "vector". */
const char *trivet_role_noun(trivet_key_role role);

/* Whether the field has a role already. */
bool trivet_chooser_has(const trivet_chooser *work, const trivet_field *field);

/* Whether it has none, and is neither Trivet's own nor a detail of the file. */
bool trivet_chooser_is_free(const trivet_chooser *work, const trivet_field *field);

/* Each returns a field or NULL: that of Trivet's own key, or that of a key as the user wrote it. */
const trivet_field *trivet_chooser_own(const trivet_chooser *work, trivet_key key);
const trivet_field *trivet_chooser_find(const trivet_chooser *work, const char *key);

bool trivet_chooser_any(const trivet_chooser *work, trivet_field_test *test);
trivet_name_list trivet_chooser_list(const trivet_chooser *work);

/* Gives the role to the field that the user named, if any. */
bool trivet_choose_named(trivet_chooser *work, trivet_key_role role);

/* Gives the role, unless it has a field, to the only one that passes the test. For all but the
 * vector and the text, a field within an object gives way to one that is not. */
bool trivet_choose_only(trivet_chooser *work, trivet_key_role role, trivet_field_test *test,
                        trivet_doubt when_several);

/* Whether the field has no role yet, and is likely a text. */
bool trivet_chooser_is_text(const trivet_chooser *work, const trivet_field *field);

/* Chooses the vector or the text. */
bool trivet_choose_input(trivet_chooser *work);

/* Then chooses the id, the name and the label. */
bool trivet_choose_identity(trivet_chooser *work);

#endif
