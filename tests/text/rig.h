/* What the tokenisers' tests share. In their JSON, ' stands for ". */
#ifndef TRIVET_TESTS_TEXT_RIG_H
#define TRIVET_TESTS_TEXT_RIG_H

#include "formats/encoders/tokeniser_file.h"
#include "tests/unit/unit.h"

/* Members for a file, like those of a BERT and of an XLM-R. */
#define WORDPIECE                                                                                \
    "'model':{'type':'WordPiece','unk_token':'[UNK]','continuing_subword_prefix':'##',"          \
    "'max_input_chars_per_word':100,'vocab':{'[UNK]':0,'[CLS]':1,'[SEP]':2,'a':3,'##a':4,'e':5," \
    "'é':6,'E':7,'天':8,':':9}}"
#define BERT                                                                               \
    WORDPIECE ",'normalizer':{'type':'BertNormalizer','clean_text':true,'lowercase':true," \
              "'handle_chinese_chars':true,'strip_accents':null},"                         \
              "'pre_tokenizer':{'type':'BertPreTokenizer'},"                               \
              "'added_tokens':[{'content':'[UNK]','normalized':false}],"                   \
              "'post_processor':{'type':'BertProcessing','cls':['[CLS]',1],'sep':['[SEP]',2]}"
#define UNIGRAM                                                                                  \
    "'model':{'type':'Unigram','unk_id':0,'vocab':[['<unk>',0],['<s>',0],['</s>',0],['▁',-2]," \
    "['a',-3],['aa',-4],['▁a',-3],['天',-5],['天天',-6]]}"
#define XLMR                                                            \
    UNIGRAM ",'normalizer':{'type':'NFKC'},"                            \
            "'pre_tokenizer':{'type':'Metaspace','replacement':'▁'}," \
            "'post_processor':{'type':'RobertaProcessing','cls':['<s>',1],'sep':['</s>',2]}"

/* Parses the object with these members. `overrides` may be NULL. */
trivet_status parse_members(const char *members, const trivet_tokeniser_overrides *overrides,
                            trivet_tokeniser **out_tokeniser, trivet_error *error);

trivet_tokeniser *tokeniser_of(const char *members);

/* Returns the verdict's name and the ids, such as "cut 1 3 2", until the next call. */
const char *outcome(const trivet_tokeniser *tokeniser, const char *prefix, trivet_text text,
                    size_t most);

/* Returns `unit` over and over, for the caller to free. The last may be cut short. */
trivet_text repeated(const char *unit, size_t bytes);

#endif
