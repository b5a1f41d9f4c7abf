#include "formats/records/keys/meanings.h"

#include "runtime/base/support.h"

#include <ctype.h>
#include <stdio.h>

enum { MOST_BYTES = 40 };

static const struct {
    unsigned meaning;
    const char *words;
} vocabulary[] = {
    {TRIVET_MEANS_ID,
     " id customid recordid uid uuid guid taskid requestid queryid qid ticketid messageid "},
    {TRIVET_MEANS_INDEX, " index unnamed:0 indexlevel0 "},
    {TRIVET_MEANS_NAME,
     " name nameformodel title word token term key item sku code slug url uri path file "},
    {TRIVET_MEANS_TEXT, " text content pagecontent body chunk passage paragraph document doc "
                        "sentence utterance phrase pattern "
                        "example query question answer prompt instruction input inputtext message "
                        "request task subject title headline "
                        "summary abstract review comment tweet caption description "},
    {TRIVET_MEANS_VECTOR, " emb vec value feature dim float int8 uint8 binary ubinary base64 "},
    {TRIVET_MEANS_LABEL,
     " label intent intentname category class target tag topic agent route tool team "},
    {TRIVET_MEANS_SURE_LABEL, " label intent "},
    {TRIVET_MEANS_DESCRIPTION, " description desc descriptionformodel "},
    {TRIVET_MEANS_EXAMPLES,
     " skill example utterance sampleutterance pattern sample phrase trainingphrase usersay "},
    {TRIVET_MEANS_AGENTS, " agent tool function functiondeclaration route intent nlu "},
    {TRIVET_MEANS_OTHER_NUMBERS, " bbox box span offset range position location coordinate shape "
                                 "size score distance probability "},
    {TRIVET_MEANS_SCHEMA, " inputschema outputschema parameter functionschema schema "},
    {TRIVET_MEANS_DETAIL, " object type model version jsonrpc event usage column statistic error "
                          "date timestamp createdat "},
};

static unsigned look_up(const char *word, size_t length) {
    char spaced[MOST_BYTES + 3];
    (void)snprintf(spaced, sizeof spaced, " %.*s ", (int)length, word);
    unsigned meanings = 0;
    for (size_t at = 0; at < TRIVET_COUNT(vocabulary); at++)
        if (strstr(vocabulary[at].words, spaced)) meanings |= vocabulary[at].meaning;
    return meanings;
}

static bool ends_in(const char *word, const char *ending) {
    return strlen(word) >= strlen(ending) &&
           strcmp(word + strlen(word) - strlen(ending), ending) == 0;
}

/* Such as "movie_id" or "ProductId". */
static bool ends_in_id(const char *name) {
    const size_t length = strlen(name);
    if (length < 3 || tolower((unsigned char)name[length - 1]) != 'd') return false;
    const char before = name[length - 3];
    return name[length - 2] == 'I' ? !isupper((unsigned char)before)
                                   : name[length - 2] == 'i' && strchr("_- ", before);
}

unsigned trivet_meanings_of(const char *name) {
    if (!*name) return TRIVET_MEANS_INDEX;
    char word[MOST_BYTES + 1];
    size_t length = 0;
    for (const char *at = name; *at && length < MOST_BYTES; at++)
        if (!strchr("_- ", *at)) word[length++] = (char)tolower((unsigned char)*at);
    word[length] = '\0';
    unsigned meanings = look_up(word, length);
    if (!meanings && length > 1 && word[length - 1] == 's') meanings = look_up(word, length - 1);
    if (!meanings && strcmp(word, "queries") == 0) meanings = TRIVET_MEANS_TEXT;
    if (!meanings && ends_in_id(name)) meanings = TRIVET_MEANS_NAME | TRIVET_MEANS_SOME_ID;
    if (!meanings && ends_in(word, "name")) meanings = TRIVET_MEANS_NAME;
    if (!meanings && ends_in(word, "description"))
        meanings = TRIVET_MEANS_TEXT | TRIVET_MEANS_DESCRIPTION;
    if (!meanings && ends_in(word, "text")) meanings = TRIVET_MEANS_TEXT;
    if (!meanings && (strstr(word, "embed") || strstr(word, "vec") ||
                      strncmp(word, "emb", 3) == 0 || ends_in(word, "emb")))
        meanings = TRIVET_MEANS_VECTOR;
    return meanings;
}
